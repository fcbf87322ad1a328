import passes from "./0001-passes.sql";
import browserKeys from "./0002-browser-keys.sql";

export const LOGINS_MIGRATIONS: string[] = [passes, browserKeys];
