import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { provider } from "./ask.ts";

const ENDINGS = { stop: "complete", tool_calls: "complete", length: "truncated", refusal: "refused" };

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

function asLabelled({ id = null, name, arguments: text }) {
  try {
    return { id, name, arguments: JSON.parse(text || "{}") };
  } catch {
    return { id, name, arguments: null, rawArguments: text };
  }
}

/** A folder of one protocol's recorded exchanges. */
export function recordings(directory, protocol) {
  const files = readdirSync(directory);
  const exchangesOf = (file) => JSON.parse(readFileSync(join(directory, file), "utf8")).exchanges;

  /** Plays a recorded response to the real adapter: whole, or split at points that the seed picks. */
  async function play({ status, contentType, body }, seed) {
    const headers = { "content-type": contentType };
    const server = await provider(() => ({ status, headers, body: seed ? inPieces(body, seed) : body }), protocol);
    const deltas = [];
    const model = { stream: contentType.includes("event-stream") };
    const outcome = await server.ask({ model }, { onText: (delta) => deltas.push(delta) });
    return { server, outcome, shown: deltas.join("") };
  }

  /** `failureIn(file)` is what a recorded error must come to. `showsRefusal`: a refusal's words come as answer text. */
  function itReadsEach({ failureIn, countsInput, showsRefusal = false }) {
    it.each(files)("%s is read rightly, however its bytes are split", async (file) => {
      for (const exchange of exchangesOf(file)) {
        const { text, toolCalls, finish } = exchange.expect;
        for (const seed of [undefined, 1, 2, 3]) {
          const { outcome, shown } = await play(exchange, seed);
          expect(shown).toBe(finish === "refusal" && !showsRefusal ? "" : text);
          if (finish === "error") {
            expect(outcome).toEqual({ kind: "failure", message: expect.any(String), ...failureIn(file) });
            continue;
          }
          expect(outcome).toMatchObject({ ending: ENDINGS[finish], reply: { text } });
          expect(outcome.reply.calls.map(asLabelled)).toEqual(toolCalls);
          expect(outcome.usage.inputTokens > 0).toBe(countsInput(exchange.body));
        }
      }
    });
  }

  return { files, exchangesOf, play, itReadsEach };
}
