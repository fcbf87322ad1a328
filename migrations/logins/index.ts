import passes from "./0001-passes.sql";

export const LOGINS_MIGRATIONS: string[] = [passes];
