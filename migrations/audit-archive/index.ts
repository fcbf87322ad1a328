import archive from "./0001-archive.sql";

export const AUDIT_ARCHIVE_MIGRATIONS: string[] = [archive];
