import type { Json } from "../core/json.ts";
import type { RequestedCall, ShownResult, ToolDeclaration } from "./model.ts";

/** A protocol's own form of tools, calls and results, for callers with a loop of their own. Imports no SDK. */
export interface CallForms {
  /** The value of a request's `tools`. */
  declare(tools: readonly ToolDeclaration[]): Json[];
  /** The calls in a model's reply, with the model's ids; or what is wrong with `message`, for the caller's eyes. */
  readCalls(message: Json): { calls: RequestedCall[] } | { problem: string };
  /** What the caller appends to their history. `results[i]` answers `calls[i]`, under the id that it came with. */
  answer(calls: readonly RequestedCall[], results: readonly ShownResult[]): Json[];
}
