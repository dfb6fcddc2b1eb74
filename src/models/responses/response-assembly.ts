import type { JsonObject } from "../../core/json.ts";
import { endedEarly, failure, gaveUp } from "../failure.ts";
import type { ModelOutcome, ModelReply } from "../model.ts";
import { countOf, objectOf, objectsOf, textOf } from "../wire-values.ts";
import { callsAmong } from "./forms.ts";
import { messageText, outlineOf } from "./items.ts";

const ENDINGS = new Map<string, ModelReply["ending"]>([
  ["completed", "complete"],
  ["max_output_tokens", "truncated"],
  ["max_messages", "truncated"],
  ["content_filter", "refused"],
]);

/** Builds one reply from a stream's events, or from a whole response. Deltas are only shown: gateways skip them. */
export class ResponseAssembly {
  #shown = "";
  #itemsBegun = 0;
  #items: JsonObject[] = [];
  #response: JsonObject | undefined;

  get isOver(): boolean {
    return this.#response !== undefined;
  }

  add(event: JsonObject): string {
    switch (event.type) {
      case "response.output_text.delta":
        this.#shown += textOf(event.delta);
        return textOf(event.delta);
      case "response.output_item.added":
        this.#itemsBegun++;
        return "";
      case "response.output_item.done":
        this.#items.push(objectOf(event.item));
        return "";
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        return this.#end({ status: event.type.slice("response.".length), ...objectOf(event.response) });
      default:
        return Array.isArray(event.output) ? this.#end(event) : "";
    }
  }

  /** Returns the text that came in no delta. */
  #end(response: JsonObject): string {
    this.#response = response;
    // The done events come first: their encrypted reasoning differs from this copy's, and is the one to send back.
    const output = objectsOf(response.output);
    if (output.length > this.#items.length) this.#items = output;
    const text = answerText(this.#items);
    return !holdsRefusal(this.#items) && text.startsWith(this.#shown) ? text.slice(this.#shown.length) : "";
  }

  finish(origin: string): ModelOutcome {
    if (this.#response === undefined) return endedEarly();
    const { status, incomplete_details: details, usage } = this.#response;
    const reason = textOf(objectOf(details).reason) || textOf(status);
    const ending = endingOf(reason, this.#items);
    if (ending === undefined) return gaveUp(reason);
    if (ending === "complete" && this.#itemsBegun > this.#items.length) {
      return failure("transient", "The model's stream left a part of its reply unfinished.");
    }
    const text = answerText(this.#items) || this.#shown;
    const native = outlineOf(this.#items, text);
    const { input_tokens: input, output_tokens: output } = objectOf(usage);
    return {
      kind: "reply",
      reply: { text, calls: callsAmong(this.#items, ending), origin, ...(native && { native }) },
      ending,
      usage: { inputTokens: countOf(input), outputTokens: countOf(output) },
    };
  }
}

function endingOf(reason: string, items: readonly JsonObject[]): ModelReply["ending"] | undefined {
  if (holdsRefusal(items)) return "refused";
  const ending = ENDINGS.get(reason);
  return ending === "complete" && items.some((item) => item.status === "incomplete") ? "truncated" : ending;
}

function holdsRefusal(items: readonly JsonObject[]): boolean {
  return items.some((item) => objectsOf(item.content).some((part) => part.type === "refusal"));
}

/** Commentary ahead of a final answer is no part of it, and would spoil a structured one. */
function answerText(items: readonly JsonObject[]): string {
  const messages = items.filter((item) => item.type === "message");
  const final = messages.filter((message) => message.phase === "final_answer");
  return (final.length > 0 ? final : messages).map(messageText).join("");
}
