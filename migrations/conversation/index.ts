import turns from "./0001-turns.sql";

export const CONVERSATION_MIGRATIONS: string[] = [turns];
