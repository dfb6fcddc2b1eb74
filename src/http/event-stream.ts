/** A reply of server-sent events, which nothing on the way may keep or compress. */
export function eventStreamResponse(frames: ReadableStream<string>): Response {
  return new Response(frames.pipeThrough(new TextEncoderStream()), {
    headers: { "content-type": "text/event-stream; charset=utf-8", "cache-control": "no-store, no-transform" },
  });
}
