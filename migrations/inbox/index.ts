import messages from "./0001-messages.sql";

export const INBOX_MIGRATIONS: string[] = [messages];
