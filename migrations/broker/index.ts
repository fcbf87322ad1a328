import rollouts from "./0001-rollouts.sql";
import sessions from "./0002-sessions.sql";

export const BROKER_MIGRATIONS: string[] = [rollouts, sessions];
