import pages from "./0001-pages.sql";

export const PAGES_MIGRATIONS: string[] = [pages];
