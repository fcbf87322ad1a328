import segments from "./0001-segments.sql";

export const AUDIT_ARCHIVE_MIGRATIONS: string[] = [segments];
