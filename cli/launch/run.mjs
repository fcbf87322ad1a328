// Runs one of the project's tools, installing what it needs first.
import { handOver, installDependencies, ROOT, suitableNode } from "./prepare.mjs";

const [command = "node", ...args] = process.argv.slice(2);
installDependencies(ROOT);
handOver(suitableNode(), command, args);
