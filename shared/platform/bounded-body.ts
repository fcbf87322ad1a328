/** Reads a whole body, or gives null as soon as it is known to exceed the limit. */
export async function readBounded(message: Request | Response, maxBytes: number): Promise<Buffer | null> {
  const declared = message.headers.has("content-encoding") ? null : message.headers.get("content-length");
  if (declared !== null) return Number(declared) > maxBytes ? null : Buffer.from(await message.arrayBuffer());

  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of message.body ?? []) {
    size += chunk.byteLength;
    if (size > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
