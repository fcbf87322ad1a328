import { stopCommand } from "../operator/owner-controls.ts";

export default stopCommand(
  "pause",
  "Stop every workload's calls",
  "Paused. Nothing is sent until `pantheon resume`.",
);
