import captures from "./0001-captures.sql";

export const MONITORS_MIGRATIONS: string[] = [captures];
