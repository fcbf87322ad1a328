import { decisionCommand } from "../operator/owner-controls.ts";

export default decisionCommand("deny", "Deny one request");
