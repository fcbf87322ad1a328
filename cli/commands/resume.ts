import { stopCommand } from "../operator/owner-controls.ts";

export default stopCommand("resume", "Let calls run again", "Resumed.");
