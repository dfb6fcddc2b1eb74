import { isJsonObject, type Json, type JsonObject } from "../../core/json.ts";
import type { CallForms } from "../call-forms.ts";
import type { RequestedCall, ShownResult, ToolDeclaration } from "../model.ts";
import { argumentText, requestedCall } from "../requested-call.ts";
import { fitsStrictMode } from "../strict-schema.ts";
import { objectOf, textOf } from "../wire-values.ts";

export const chatForms: CallForms = {
  declare: (tools: readonly ToolDeclaration[]): Json[] => tools.map(declaration),
  readCalls,
  answer: (calls: readonly RequestedCall[], results: readonly ShownResult[]): Json[] =>
    calls.map(({ id = "" }, position) => ({ role: "tool", tool_call_id: id, content: results[position]?.text ?? "" })),
};

function declaration({ name, description, parameters }: ToolDeclaration): JsonObject {
  return { type: "function", function: { name, description, parameters, strict: fitsStrictMode(parameters) } };
}

function readCalls(message: Json): ReturnType<CallForms["readCalls"]> {
  if (!isJsonObject(message) || (message.role !== "assistant" && message.tool_calls === undefined)) {
    return { problem: "must be the assistant's message: choices[0].message of the completion." };
  }
  const given = message.tool_calls ?? [];
  if (!Array.isArray(given)) return { problem: 'has a "tool_calls" that is not an array.' };
  const calls = given.map(objectOf).map((call) => {
    const called = objectOf(call.function);
    return requestedCall(
      { id: textOf(call.id), name: textOf(called.name), arguments: argumentText(called.arguments) },
      "complete",
    );
  });
  const nameless = calls.findIndex((call) => call.name === "");
  return nameless === -1 ? { calls } : { problem: `has no "function.name" in tool_calls[${nameless}].` };
}
