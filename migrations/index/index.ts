import chunks from "./0001-chunks.sql";

export const INDEX_MIGRATIONS: string[] = [chunks];
