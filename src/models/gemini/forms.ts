import type { Json, JsonObject } from "../../core/json.ts";
import type { CallForms } from "../call-forms.ts";
import type { RequestedCall, ShownResult, ToolDeclaration } from "../model.ts";
import { objectOf, objectsOf, textOf } from "../wire-values.ts";

export const geminiForms: CallForms = { declare, readCalls, answer };

/** `parameters` would refuse much of JSON Schema; `parametersJsonSchema` takes it. */
function declare(tools: readonly ToolDeclaration[]): Json[] {
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: parameters,
  }));
  return tools.length === 0 ? [] : [{ functionDeclarations }];
}

/** Takes a candidate's content, the candidate, or the whole response. */
function readCalls(message: Json): { calls: RequestedCall[] } | { problem: string } {
  const candidate = objectsOf(objectOf(message).candidates)[0] ?? objectOf(message);
  const reason = textOf(candidate.finishReason ?? candidate.finish_reason) || "STOP";
  if (reason !== "STOP") return { problem: `The reply was cut off (${reason}), so its calls may be incomplete.` };
  const { parts } = objectOf(candidate.content ?? candidate);
  if (!Array.isArray(parts)) return { problem: "A Gemini message is a candidate's content, with a list of parts." };
  const calls = callsIn(objectsOf(parts));
  return calls.every((call) => call.name) ? { calls } : { problem: "Every functionCall needs a name." };
}

function answer(calls: readonly RequestedCall[], results: readonly ShownResult[]): Json[] {
  const parts = calls.map((call, position) => resultPart(call, results[position]));
  return parts.length === 0 ? [] : [{ role: "user", parts }];
}

/** The API takes both spellings, and its Python SDK writes the second. */
export function callsIn(parts: readonly JsonObject[]): RequestedCall[] {
  return parts.flatMap((part) => {
    const call = part.functionCall ?? part.function_call;
    if (!call) return [];
    const { id, name, args } = objectOf(call);
    return [
      { ...(textOf(id) !== "" && { id: textOf(id) }), name: textOf(name), arguments: JSON.stringify(args ?? {}) },
    ];
  });
}

export function resultPart(
  { id, name }: Omit<RequestedCall, "arguments">,
  result: ShownResult | undefined,
): JsonObject {
  const response = { [result?.isError ? "error" : "output"]: result?.text ?? "" };
  return { functionResponse: { ...(id !== undefined && { id }), name, response } };
}
