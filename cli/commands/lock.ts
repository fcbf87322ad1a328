import { stopCommand } from "../operator/owner-controls.ts";

export default stopCommand(
  "lock",
  "For a lost phone: pause, cancel open approvals and refuse the owner's logins",
  "Locked. Open approvals are cancelled, and Signal and console logins are refused until `pantheon unlock`.",
);
