/** `ReadableStream.from`, which the runtime has and its type definitions lack. */
export function streamOf(chunks: AsyncIterable<Uint8Array>): ReadableStream<Uint8Array> {
  return (ReadableStream as unknown as { from: typeof streamOf }).from(chunks);
}
