import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { whyRefused } from "./chat-rules.ts";

export interface ChatMessage {
  role: string;
  content: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

export interface ChatRequest {
  model: string;
  stream?: boolean;
  messages: ChatMessage[];
  [field: string]: unknown;
}

export interface ChatAnswer {
  text?: string;
  /** Sent as `reasoning_content`, or by the Responses server as encrypted reasoning. */
  thinking?: string;
  calls?: { id?: string; name: string; arguments: object | string }[];
  finish?: string;
  usage?: { inputTokens: number; outputTokens: number } | { prompt_tokens: number; completion_tokens: number };
}

export interface RawAnswer {
  status: number;
  headers?: Record<string, string>;
  /** Text or JSON. An async iterable is written piece by piece, and if it throws the connection drops. */
  body: unknown;
}

export type Respond = (request: ChatRequest) => ChatAnswer | RawAnswer | Promise<ChatAnswer | RawAnswer>;

const CHAT = {
  path: "/v1/chat/completions",
  whyRefused,
  render: (reply, request): RawAnswer => (request.stream ? streamed(reply, request) : whole(reply)),
};

/** A Chat Completions server on loopback. `requests` and `headers` list what came; `refusals`, why any got a 400. */
export async function startModelServer(respond: Respond, protocol = CHAT) {
  const requests: ChatRequest[] = [];
  const headers: IncomingHttpHeaders[] = [];
  const refusals: string[] = [];

  async function answer(body: ChatRequest, url: string): Promise<RawAnswer> {
    const serial = requests.push(body);
    const refusal = protocol.whyRefused(body, url);
    if (refusal) {
      refusals.push(refusal);
      return errorAnswer(400, refusal);
    }
    const given = await respond(body);
    if ("status" in given) return given;
    return protocol.render({ ...given, ...completion(given, serial) }, body, url);
  }

  const server = createServer(async (request, response) => {
    if (!new RegExp(`^${protocol.path}$`).test(request.url))
      return send(response, errorAnswer(404, `No route ${request.url}`));
    headers.push(request.headers);
    // A 400 is not retried, so a mistake in a test shows at once.
    const raw = await json(request)
      .then((body) => answer(body as ChatRequest, request.url))
      .catch((error) => errorAnswer(400, `The test's model threw: ${error}`));
    await send(response, raw);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}${protocol.basePath ?? "/v1"}`,
    requests,
    headers,
    refusals,
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Each chunk as one event; a string is sent as it is. */
export function eventStream(chunks: unknown[]): RawAnswer {
  const body = chunks.map((chunk) => `data: ${typeof chunk === "string" ? chunk : JSON.stringify(chunk)}\n\n`).join("");
  return { status: 200, headers: { "content-type": "text/event-stream" }, body };
}

export function deltaChunk(delta: object, finish: string | null = null) {
  return { object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason: finish }] };
}

function errorAnswer(status: number, message: string): RawAnswer {
  return { status, body: { error: { message, type: "invalid_request_error", code: null } } };
}

async function send(response: ServerResponse, { status, headers, body }: RawAnswer) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  if (!(Symbol.asyncIterator in Object(body))) {
    response.end(typeof body === "string" ? body : JSON.stringify(body));
    return;
  }
  try {
    for await (const piece of body as AsyncIterable<Uint8Array | string>) {
      await new Promise((resolve) => response.write(piece, () => setImmediate(resolve)));
    }
    response.end();
  } catch {
    response.destroy();
  }
}

function completion({ text = "", calls = [], finish, usage }: ChatAnswer, serial: number) {
  const [input, output] =
    usage && "inputTokens" in usage
      ? [usage.inputTokens, usage.outputTokens]
      : [usage?.prompt_tokens ?? 10, usage?.completion_tokens ?? 5];
  return {
    text,
    calls: calls.map(({ id, name, arguments: args }, position) => ({
      id: id ?? `call_${serial}_${position}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    })),
    finish: finish ?? (calls.length > 0 ? "tool_calls" : "stop"),
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

function whole({ thinking, text, calls, finish, usage }): RawAnswer {
  const message = {
    role: "assistant",
    content: text || null,
    reasoning_content: thinking,
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  const choices = [{ index: 0, message, finish_reason: finish }];
  return { status: 200, body: { object: "chat.completion", choices, usage } };
}

function streamed({ thinking, text, calls, finish, usage }, request): RawAnswer {
  return eventStream([
    deltaChunk({ role: "assistant", content: "", reasoning_content: thinking }),
    ...fragments(text).map((content) => deltaChunk({ content })),
    ...calls.flatMap((call, index) => [
      deltaChunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
      ...fragments(call.function.arguments).map((piece) =>
        deltaChunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]),
    deltaChunk({}, finish),
    ...(request.stream_options?.include_usage ? [{ choices: [], usage }] : []),
    "[DONE]",
  ]);
}

/** A few characters each, and more for a long text, so that there are never over 20. */
export function fragments(text: string): string[] {
  const size = Math.max(5, Math.ceil(text.length / 20));
  return text.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
}
