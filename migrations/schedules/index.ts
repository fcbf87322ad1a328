import runs from "./0001-runs.sql";

export const SCHEDULES_MIGRATIONS: string[] = [runs];
