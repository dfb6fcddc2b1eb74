import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listen, stopListening } from "../../src/local/listen.ts";
import { replyTo } from "./work.ts";

export interface Outside {
  url: string;
  /** From each request of a run to its next. */
  roundsMs: number[];
  answers: number;
  writes: number;
  /** Runs once the next write has landed, in place of its reply. */
  afterWrite?: () => void;
  close(): Promise<void>;
}

/** A Chat Completions model that answers at once, and a bank that deduplicates nothing. */
export async function startOutside(): Promise<Outside> {
  const askedAt = new Map<string, number>();
  const server = createServer(async (request, response) => {
    if (request.url === "/bank") {
      const { afterWrite } = outside;
      outside.writes++;
      outside.afterWrite = undefined;
      return afterWrite ? afterWrite() : response.end("paid");
    }
    const { messages } = (await json(request)) as { messages: { role: string; content: string }[] };
    const input = messages.find(({ role }) => role === "user")?.content ?? "";
    const now = performance.now();
    if (askedAt.has(input)) outside.roundsMs.push(now - (askedAt.get(input) ?? now));
    askedAt.set(input, now);

    const round = messages.filter(({ role }) => role === "assistant").length + 1;
    const calls = replyTo(JSON.parse(input), round).map((call, at) => ({
      id: `call_${round}_${at}`,
      type: "function",
      function: call,
    }));
    if (calls.length === 0) {
      outside.answers++;
      askedAt.delete(input);
    }
    const message = { role: "assistant", ...(calls.length > 0 ? { tool_calls: calls } : { content: "Done." }) };
    const choices = [{ index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }];
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ choices }));
  });
  const outside: Outside = {
    url: await listen(server),
    roundsMs: [],
    answers: 0,
    writes: 0,
    close: () => stopListening(server),
  };
  return outside;
}
