/** The whole lines of a stream of UTF-8, as many at a time as came together. Aborting ends it like its own end. */
export async function* linesOf(stream: ReadableStream<Uint8Array>, signal?: AbortSignal): AsyncGenerator<string[]> {
  const reader = stream.getReader();
  const decoder = new TextDecoder();
  // Canceling repeats the error of a stream that broke, which `read` has thrown already.
  const cancel = (): void => void reader.cancel().catch(() => {});
  signal?.addEventListener("abort", cancel);
  try {
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const [first, ...others] = decoder.decode(chunk.value, { stream: true }).split("\n");
      const lines = [rest + first, ...others];
      rest = lines.pop() ?? "";
      if (lines.length > 0) yield lines;
    }
  } finally {
    cancel();
  }
}
