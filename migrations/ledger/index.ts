import calls from "./0001-calls.sql";
import pins from "./0002-pins.sql";

export const LEDGER_MIGRATIONS: string[] = [calls, pins];
