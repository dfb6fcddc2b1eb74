import { isJsonObject, type JsonObject } from "../../core/json.ts";
import { endedEarly, gaveUp } from "../failure.ts";
import type { ModelOutcome, ModelReply } from "../model.ts";
import { countOf, objectOf, objectsOf, textOf } from "../wire-values.ts";
import { callsIn } from "./forms.ts";

const ENDINGS: [RegExp, ModelReply["ending"]][] = [
  // The second is not Google's, but mocks and gateways send it.
  [/^(STOP|FUNCTION_CALL)$/, "complete"],
  [/^MAX_TOKENS$/, "truncated"],
  [/^(IMAGE_)?(SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR|LANGUAGE)$/, "refused"],
];

/** Builds one reply from a stream's partial responses, or from a whole one. */
export class CandidateAssembly {
  #finishReason = "";
  #isPromptBlocked = false;
  #usage: JsonObject = {};
  readonly #parts: JsonObject[] = [];
  readonly #origin: string;

  constructor(origin: string) {
    this.#origin = origin;
  }

  add(chunk: JsonObject): string {
    if (isJsonObject(chunk.usageMetadata)) this.#usage = { ...this.#usage, ...chunk.usageMetadata };
    if (objectOf(chunk.promptFeedback).blockReason) this.#isPromptBlocked = true;
    const candidate = objectsOf(chunk.candidates).find(({ index }) => !index) ?? {};
    // A later STOP must not hide a cut-off.
    if (["", "STOP"].includes(this.#finishReason))
      this.#finishReason = textOf(candidate.finishReason) || this.#finishReason;
    const parts = objectsOf(objectOf(candidate.content).parts);
    for (const part of parts) this.#addPart(part);
    return answerText(parts);
  }

  finish(): ModelOutcome {
    const reason = this.#finishReason;
    const ending = this.#isPromptBlocked ? "refused" : ENDINGS.find(([reasons]) => reasons.test(reason))?.[1];
    if (ending === undefined) return reason === "" ? endedEarly() : gaveUp(reason);
    const parts = this.#parts;
    const native = nativeOf(parts);
    const reply = { text: answerText(parts), calls: callsIn(parts), origin: this.#origin, ...(native && { native }) };
    const { promptTokenCount, candidatesTokenCount, thoughtsTokenCount } = this.#usage;
    const outputTokens = countOf(candidatesTokenCount) + countOf(thoughtsTokenCount);
    return { kind: "reply", reply, ending, usage: { inputTokens: countOf(promptTokenCount), outputTokens } };
  }

  /** Joins a stream's pieces of text. A signed part must stay as it came. */
  #addPart(part: JsonObject): void {
    const last = this.#parts.at(-1);
    if (last && isUnsignedText(last) && isUnsignedText(part) && !last.thought === !part.thought) {
      last.text = textOf(last.text) + textOf(part.text);
    } else this.#parts.push({ ...part });
  }
}

export function isUnsignedText(part: JsonObject): boolean {
  return typeof part.text === "string" && !part.thoughtSignature;
}

function answerText(parts: JsonObject[]): string {
  return parts.map((part) => (part.thought ? "" : textOf(part.text))).join("");
}

/** The stored form: every part in order, where an empty `functionCall` holds the place of the reply's next call. */
function nativeOf(parts: JsonObject[]): JsonObject[] | undefined {
  if (!parts.some((part) => part.thoughtSignature)) return undefined;
  return parts.map((part) => (part.functionCall ? { ...part, functionCall: {} } : part));
}
