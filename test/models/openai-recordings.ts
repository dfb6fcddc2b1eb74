import fc from "fast-check";

export const ENDINGS = { stop: "complete", tool_calls: "complete", length: "truncated", refusal: "refused" };

async function* inPieces(body, seed) {
  const bytes = Buffer.from(body);
  const random = fc.sample(fc.noBias(fc.nat(bytes.length)), { seed, numRuns: 25 });
  const insideCharacter = bytes.findIndex((byte) => byte > 127) + 1;
  let start = 0;
  for (const end of [...random, insideCharacter, bytes.length].sort((a, b) => a - b)) {
    if (end > start) yield bytes.subarray(start, end);
    start = end;
  }
}

/** Plays a recorded response to the real adapter: whole, or split at points that the seed picks. */
export const player =
  (provider) =>
  async ({ status, contentType, body }, seed) => {
    const headers = { "content-type": contentType };
    const server = await provider(() => ({ status, headers, body: seed ? inPieces(body, seed) : body }));
    const deltas = [];
    const model = { stream: contentType.includes("event-stream") };
    const outcome = await server.ask({ model }, { onText: (delta) => deltas.push(delta) });
    return { server, outcome, shown: deltas.join("") };
  };

export function asLabelled({ id = null, name, arguments: text }) {
  try {
    return { id, name, arguments: JSON.parse(text || "{}") };
  } catch {
    return { id, name, arguments: null, rawArguments: text };
  }
}
