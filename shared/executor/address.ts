/** `<integration>.<org or user>.<connection>.<tool>`. Executor's own tools, under `executor.`, never match. */
const ADDRESS = /^(?!executor\.)[^.]+\.(org|user)\.[^.]+\.(?<tool>.+)$/;

/** Executor writes an address with this in front, and takes it in a program without. */
export function bareAddress(name: string): string {
  const bare = name.replace(/^tools\./, "");
  return ADDRESS.test(bare) ? bare : name;
}

export function isToolAddress(name: string): boolean {
  return ADDRESS.test(bareAddress(name));
}

/** The integration and the tool, without the owner and connection between them. */
export function shortName(address: string): string {
  return `${address.split(".")[0]}.${ADDRESS.exec(address)?.groups?.tool}`;
}
