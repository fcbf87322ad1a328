import notices from "./0001-notices.sql";

export const NOTIFIER_MIGRATIONS: string[] = [notices];
