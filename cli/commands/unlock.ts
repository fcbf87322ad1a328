import { stopCommand } from "../operator/owner-controls.ts";

export default stopCommand(
  "unlock",
  "Let the owner sign in again",
  "Unlocked. Calls stay paused until `pantheon resume`.",
);
