import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { listen, stopListening } from "../src/local/listen.ts";

export const SLOW_MODEL_MS = 200;
const CALLS_A_RUN = 10;

interface ChatRequest {
  model: string;
  messages: { role: string; content: string }[];
}

export interface ModelStub {
  url: string;
  /** From one request of an interactive run to its next. */
  roundsMs: number[];
  slowAnswers(): number;
  close(): Promise<void>;
}

/** Echoes a row, at once or slowly. For the model `interactive` it first asks for a tool, round after round. */
export async function startModelStub(): Promise<ModelStub> {
  const roundsMs: number[] = [];
  let askedAt = 0;
  let slowAnswers = 0;

  async function choiceFor({ model, messages }: ChatRequest): Promise<object> {
    if (model === "slow") {
      await sleep(SLOW_MODEL_MS);
      slowAnswers++;
    }
    if (model === "interactive") {
      const calls = messages.filter(({ role }) => role === "tool").length;
      if (calls > 0) roundsMs.push(performance.now() - askedAt);
      askedAt = performance.now();
      const call = { index: 0, id: `call_${calls}`, type: "function", function: { name: "ping", arguments: "{}" } };
      if (calls < CALLS_A_RUN) return { index: 0, delta: { tool_calls: [call] }, finish_reason: "tool_calls" };
    }
    return { index: 0, delta: { content: messages.at(-1)?.content }, finish_reason: "stop" };
  }

  const server = createServer(async (request, response) => {
    const choices = [await choiceFor((await json(request)) as ChatRequest)];
    const chunk = JSON.stringify({ choices, usage: { prompt_tokens: 10, completion_tokens: 5 } });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
  });
  return { url: await listen(server), roundsMs, slowAnswers: () => slowAnswers, close: () => stopListening(server) };
}
