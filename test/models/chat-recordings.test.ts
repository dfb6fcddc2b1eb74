import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { describeWithData } from "../support/shared-data.ts";
import { provider, turn, user } from "./ask.ts";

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

/** Plays a recorded response to the real adapter: whole, or split at points that the seed picks. */
async function play({ status, contentType, body }, seed) {
  const headers = { "content-type": contentType };
  const server = await provider(() => ({ status, headers, body: seed ? inPieces(body, seed) : body }));
  const deltas = [];
  const model = { stream: contentType.includes("event-stream") };
  const outcome = await server.ask({ model }, { onText: (delta) => deltas.push(delta) });
  return { server, outcome, shown: deltas.join("") };
}

function asLabelled({ id = null, name, arguments: text }) {
  try {
    return { id, name, arguments: JSON.parse(text || "{}") };
  } catch {
    return { id, name, arguments: null, rawArguments: text };
  }
}

describeWithData("recorded Chat Completions traffic", "recordings/chat", (directory) => {
  const exchangesOf = (file) => JSON.parse(readFileSync(join(directory, file), "utf8")).exchanges;

  it.each(readdirSync(directory))("%s is read rightly, however its bytes are split", async (file) => {
    for (const exchange of exchangesOf(file)) {
      const { text, toolCalls, finish } = exchange.expect;
      for (const seed of [undefined, 1, 2, 3]) {
        const { outcome, shown } = await play(exchange, seed);
        expect(shown).toBe(finish === "refusal" ? "" : text);
        if (finish === "error") {
          const [cause, words] = file.startsWith("groq")
            ? ["transient", "did not match"]
            : ["permanent", "Token limit"];
          expect(outcome).toEqual({ kind: "failure", cause, message: expect.stringContaining(words) });
          continue;
        }
        expect(outcome).toMatchObject({ ending: ENDINGS[finish], reply: { text } });
        expect(outcome.reply.calls.map(asLabelled)).toEqual(toolCalls);
        expect(outcome.usage.inputTokens > 0).toBe(/"prompt_tokens": ?[1-9]/.test(exchange.body));
      }
    }
  });

  it.each([
    ["deepseek-reasoning-roundtrip.json", "reasoning_content"],
    ["openrouter-reasoning-details-roundtrip.json", "reasoning_details"],
    ["ollama-reasoning-roundtrip.json", "reasoning"],
    ["crusoe-vllm-roundtrip.json", "reasoning"],
  ])("%s gets %s back as the provider accepted it", async (file, field) => {
    const [first, second] = exchangesOf(file);
    const { server, outcome } = await play(first);
    await server.ask({ history: [user("Go"), turn(outcome.reply)] });
    const [sent, accepted] = [server.requests[1], second.request].map(({ messages }) =>
      messages.find((message) => message.tool_calls),
    );
    expect(Object.keys(outcome.reply.native)).toEqual([field]);
    expect(sent[field]).toEqual(accepted[field]);
    expect(sent.tool_calls[0].id).toBe(accepted.tool_calls[0].id);
  });
});
