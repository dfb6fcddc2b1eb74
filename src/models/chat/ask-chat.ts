import { APIConnectionTimeoutError, APIError } from "openai";
import type { Model } from "../../app/types.ts";
import type { JsonObject } from "../../core/json.ts";
import { connectionFailed, failure, fitToShow, timedOut } from "../failure.ts";
import type { ModelConnection, ModelFailure, ModelOutcome, ModelRequest } from "../model.ts";
import { originOf } from "../origin.ts";
import { retryAfterMs } from "../retry-after.ts";
import { serverSentEvents } from "../server-sent-events.ts";
import { objectOf } from "../wire-values.ts";
import { ChatClient, OPENAI_HOST } from "./client.ts";
import { chatFailure, errorWithin } from "./errors.ts";
import { ReplyAssembly } from "./reply-assembly.ts";
import { chatRequest } from "./request.ts";

const END = "[DONE]";

export async function askChat(request: ModelRequest, connection: ModelConnection): Promise<ModelOutcome> {
  const { model } = request;
  // A key that was saved from a file often ends in a line break.
  const apiKey = connection.apiKey.trim();
  if (!/^[ -~]+$/.test(apiKey)) {
    return failure("permanent", `The secret ${model.apiKeySecret} is empty, or holds characters that no key has.`);
  }
  const outcome = await exchange(request, { ...connection, apiKey }).catch((error: unknown) =>
    connection.signal.aborted ? timedOut(model) : thrownFailure(model, error),
  );
  return outcome.kind === "failure" ? fitToShow(outcome, apiKey) : outcome;
}

async function exchange(request: ModelRequest, { apiKey, signal, onText }: ModelConnection): Promise<ModelOutcome> {
  const { model } = request;
  const origin = originOf(model, OPENAI_HOST);
  const body = chatRequest(request, origin);
  // The raw response, because the package's own stream hides whether the end marker came.
  const response = await new ChatClient(model, apiKey).post("/chat/completions", { body, signal }).asResponse();
  const assembly = new ReplyAssembly();
  for await (const { event, data } of payloads(response, model.stream)) {
    if (data.trim() === END) return assembly.finish(origin, true);
    if (event === "ping" || data.trim() === "") continue;
    const chunk = parsed(data);
    if (chunk === undefined) return failure("transient", `The response was not Chat Completions JSON: ${data}`);
    const error = event === "error" ? chunk : errorWithin(chunk);
    if (error) return chatFailure(model, error);
    const text = assembly.add(chunk);
    if (text !== "") onText?.(text);
  }
  return assembly.finish(origin, false);
}

/** Goes by what came: some gateways ignore `stream`, and most send an error as plain JSON or a page. */
async function* payloads(response: Response, askedToStream: boolean): AsyncGenerator<{ event?: string; data: string }> {
  const type = response.headers.get("content-type") ?? "";
  if (type.includes("event-stream") || (askedToStream && !/json|html/.test(type))) {
    yield* serverSentEvents(response);
    return;
  }
  yield { data: await response.text() };
  yield { data: END };
}

function parsed(data: string): JsonObject | undefined {
  try {
    return objectOf(JSON.parse(data));
  } catch {
    return undefined;
  }
}

function thrownFailure(model: Model, error: unknown): ModelFailure {
  if (error instanceof APIConnectionTimeoutError) return timedOut(model);
  if (!(error instanceof APIError) || error.status === undefined) return connectionFailed(error);
  const failed = chatFailure(model, error.error, error.status);
  const waitMs = failed.cause === "permanent" ? undefined : retryAfterMs(error.headers, Date.now());
  return waitMs === undefined ? failed : { ...failed, retryAfterMs: waitMs };
}
