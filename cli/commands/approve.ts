import { decisionCommand } from "../operator/owner-controls.ts";

export default decisionCommand("approve_once", "Approve one request");
