import type { Json, JsonObject } from "../../core/json.ts";
import { endedEarly, gaveUp } from "../failure.ts";
import type { ModelOutcome, ModelReply, RequestedCall } from "../model.ts";
import { countOf, objectOf, objectsOf, textOf, withoutNulls } from "../wire-values.ts";
import { callOf } from "./forms.ts";

const ENDINGS = new Map<string, ModelReply["ending"]>([
  ["end_turn", "complete"],
  ["tool_use", "complete"],
  ["stop_sequence", "complete"],
  ["max_tokens", "truncated"],
  ["model_context_window_exceeded", "truncated"],
  ["refusal", "refused"],
]);

interface Draft {
  index: Json | undefined;
  block: JsonObject;
  inputText: string;
}

/** Builds one reply from a stream's events, or from a whole message. */
export class MessageAssembly {
  isOver = false;
  #stopReason = "";
  #usage: JsonObject = {};
  readonly #drafts: Draft[] = [];
  readonly #origin: string;

  constructor(origin: string) {
    this.#origin = origin;
  }

  add(event: JsonObject): string {
    switch (event.type) {
      case "message_start":
        return this.#addMessage(objectOf(event.message));
      case "content_block_start":
        return this.#open(event.index, objectOf(event.content_block));
      case "content_block_delta":
        return this.#extend(event.index, objectOf(event.delta));
      case "message_delta":
        return this.#addMessage({ ...objectOf(event.delta), usage: event.usage ?? null });
      case "message_stop":
      case "message":
        this.isOver = true;
        return this.#addMessage(event);
      default:
        return "";
    }
  }

  finish(): ModelOutcome {
    if (!this.isOver) return endedEarly();
    const ending = ENDINGS.get(this.#stopReason);
    if (ending === undefined) return gaveUp(this.#stopReason);
    // Thinking that was cut off has no signature, and would be refused.
    const blocks = this.#drafts
      .map(({ block }) => block)
      .filter((block) => ending === "complete" || block.type !== "thinking" || block.signature);
    const calls = this.#drafts.filter(({ block }) => block.type === "tool_use").map(requestedCall);
    const native = nativeOf(blocks);
    const reply = { text: blocks.map(answerText).join(""), calls, origin: this.#origin, ...(native && { native }) };
    const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens } = this.#usage;
    const inputTokens = countOf(input_tokens) + countOf(cache_creation_input_tokens) + countOf(cache_read_input_tokens);
    return { kind: "reply", reply, ending, usage: { inputTokens, outputTokens: countOf(output_tokens) } };
  }

  #addMessage(message: JsonObject): string {
    this.#stopReason = textOf(message.stop_reason) || this.#stopReason;
    this.#usage = { ...this.#usage, ...withoutNulls(objectOf(message.usage)) };
    return objectsOf(message.content)
      .map((block, index) => this.#open(index, block))
      .join("");
  }

  #open(index: Json | undefined, block: JsonObject): string {
    this.#drafts.push({ index, block, inputText: "" });
    return answerText(block);
  }

  #extend(index: Json | undefined, delta: JsonObject): string {
    const draft = this.#drafts.findLast((each) => each.index === index);
    // Carrying on would pass off what is left as the whole reply.
    if (draft === undefined) throw new Error("the stream continued a block that it had not begun");
    draft.inputText += textOf(delta.partial_json);
    for (const field of ["text", "thinking", "signature"]) {
      if (delta.type === `${field}_delta`) draft.block[field] = textOf(draft.block[field]) + textOf(delta[field]);
    }
    return draft.block.type === "text" ? textOf(delta.text) : "";
  }
}

function answerText(block: JsonObject): string {
  return block.type === "text" ? textOf(block.text) : "";
}

function requestedCall({ block, inputText }: Draft): RequestedCall {
  return { ...callOf(block), ...(inputText.trim() !== "" && { arguments: inputText }) };
}

/** The stored form: every block in order, where a bare `tool_use` holds the place of the reply's next call. */
function nativeOf(blocks: JsonObject[]): JsonObject[] | undefined {
  if (blocks.every(({ type }, position) => type === "tool_use" || (type === "text" && position === 0)))
    return undefined;
  return blocks.map((block): JsonObject => {
    if (block.type === "text") return { type: "text", text: textOf(block.text) };
    return block.type === "tool_use" ? { type: "tool_use" } : block;
  });
}
