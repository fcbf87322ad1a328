import generations from "./0001-generations.sql";

export const INDEX_MIGRATIONS: string[] = [generations];
