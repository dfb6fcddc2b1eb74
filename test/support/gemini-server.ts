import { refusalOf } from "./demands.ts";
import { checkGenerateRequest } from "./gemini-rules.ts";
import { eventStream, fragments, type RawAnswer, type Respond, startModelServer } from "./model-server.ts";

const PATH = "/v1beta/models/([^/:]+):(generateContent|streamGenerateContent\\?alt=sse)";
const FINISH_REASONS = { stop: "STOP", tool_calls: "STOP", length: "MAX_TOKENS", content_filter: "SAFETY" };

/**
 * A generateContent server on loopback, scripted like the Chat one. Like Gemini 3, it gives calls no ids and signs the
 * first. `thinking` is sent as a thought, and gets a reply with no calls signed too.
 */
export function startGeminiServer(respond: Respond) {
  const whyRefused = (body, url) => refusalOf(() => checkGenerateRequest(body, url.match(PATH)[1]));
  return startModelServer(respond, { basePath: "", path: PATH, whyRefused, render });
}

export function candidateChunk(parts, finishReason?) {
  return { candidates: [{ content: { role: "model", parts }, finishReason }] };
}

function render({ thinking, text, calls, finish, usage }, _request, url): RawAnswer {
  const isStreamed = url.endsWith("alt=sse");
  const thoughtSignature = Buffer.from(`signed ${thinking ?? ""}`).toString("base64");
  const parts = [
    ...(thinking ? [{ text: thinking, thought: true }] : []),
    ...(isStreamed ? fragments(text) : [text].filter(Boolean)).map((piece) => ({ text: piece })),
    ...calls.map(({ function: call }, position) => ({
      functionCall: { name: call.name, args: JSON.parse(call.arguments || "{}") },
      ...(position === 0 && { thoughtSignature }),
    })),
    ...(thinking && calls.length === 0 ? [{ text: "", thoughtSignature }] : []),
  ];
  const usageMetadata = { promptTokenCount: usage.prompt_tokens, candidatesTokenCount: usage.completion_tokens };
  const last = (lastParts) => ({ ...candidateChunk(lastParts, FINISH_REASONS[finish] ?? finish), usageMetadata });
  if (!isStreamed) return { status: 200, body: last(parts) };
  const stream = eventStream([...parts.map((part) => candidateChunk([part])), last([{ text: "" }])]);
  return { ...stream, body: stream.body.replaceAll("\n", "\r\n") };
}
