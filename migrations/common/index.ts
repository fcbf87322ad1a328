import base from "./0001-base.sql";

export const COMMON_MIGRATIONS: string[] = [base];
