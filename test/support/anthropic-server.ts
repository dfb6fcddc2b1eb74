import { checkMessagesRequest, signatureOf } from "./anthropic-rules.ts";
import { refusalOf } from "./demands.ts";
import { eventStream, fragments, type RawAnswer, type Respond, startModelServer } from "./model-server.ts";

const STOP_REASONS = { stop: "end_turn", tool_calls: "tool_use", length: "max_tokens", content_filter: "refusal" };

/** A Messages server on loopback, scripted like the Chat one. `thinking` is sent as a signed block. */
export function startAnthropicServer(respond: Respond) {
  const whyRefused = (body) => refusalOf(() => checkMessagesRequest(body));
  return startModelServer(respond, { basePath: "", path: "/v1/messages", whyRefused, render });
}

export function messageEvents(events): RawAnswer {
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  return { ...eventStream([]), body };
}

function render({ thinking, text, calls, finish, usage }, request): RawAnswer {
  const blocks = [
    ...(thinking === undefined ? [] : [{ type: "thinking", thinking, signature: signatureOf(thinking) }]),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(({ id, function: call }) => ({ type: "tool_use", id, name: call.name, input: call.arguments })),
  ];
  const message = { type: "message", role: "assistant", model: request.model };
  const stop_reason = STOP_REASONS[finish] ?? finish;
  const { prompt_tokens: input_tokens, completion_tokens: output_tokens } = usage;
  if (!request.stream) {
    const content = blocks.map((block) =>
      "input" in block ? { ...block, input: JSON.parse(block.input || "{}") } : block,
    );
    return { status: 200, body: { ...message, content, stop_reason, usage: { input_tokens, output_tokens } } };
  }
  return messageEvents([
    { type: "message_start", message: { ...message, content: [], usage: { input_tokens, output_tokens: 1 } } },
    { type: "ping" },
    ...blocks.flatMap(blockEvents),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens } },
    { type: "message_stop" },
  ]);
}

function blockEvents(block, index) {
  const start = { ...block };
  const deltas = [];
  for (const field of ["text", "thinking", "signature", "input"].filter((each) => each in block)) {
    start[field] = field === "input" ? {} : "";
    const [type, key] = field === "input" ? ["input_json_delta", "partial_json"] : [`${field}_delta`, field];
    deltas.push(...fragments(block[field]).map((piece) => ({ type, [key]: piece })));
  }
  return [
    { type: "content_block_start", index, content_block: start },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
