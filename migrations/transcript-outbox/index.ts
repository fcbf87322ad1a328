import outbox from "./0001-outbox.sql";

export const TRANSCRIPT_OUTBOX_MIGRATIONS: string[] = [outbox];
