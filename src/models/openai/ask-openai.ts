import { APIConnectionTimeoutError, APIError } from "openai";
import type { Model } from "../../app/types.ts";
import type { JsonObject } from "../../core/json.ts";
import { connectionFailed, failure, fitToShow, timedOut } from "../failure.ts";
import type { ModelConnection, ModelFailure, ModelOutcome, ModelRequest } from "../model.ts";
import { originOf } from "../origin.ts";
import { retryAfterMs } from "../retry-after.ts";
import { serverSentEvents } from "../server-sent-events.ts";
import { objectOf } from "../wire-values.ts";
import { OPENAI_HOST, ProviderClient } from "./client.ts";
import { providerFailure } from "./errors.ts";

const END = "[DONE]";

export interface Assembly {
  /** Takes one event, or a whole body. Returns the answer text that it added. */
  add(chunk: JsonObject): string;
  /** Whether nothing more is to come, though the server may keep the connection open. */
  readonly isOver?: boolean;
  /** `sawEnd`: the body was whole, or the stream said `[DONE]`. */
  finish(origin: string, sawEnd: boolean): ModelOutcome;
}

/** What sets one of OpenAI's protocols apart from the other. */
export interface OpenAiProtocol {
  title: string;
  path: string;
  body(request: ModelRequest, origin: string): JsonObject;
  /** The error in a body that came with a 200, if there is one. */
  errorWithin(chunk: JsonObject): JsonObject | undefined;
  assembly(): Assembly;
}

export async function askOpenAi(
  protocol: OpenAiProtocol,
  request: ModelRequest,
  connection: ModelConnection,
): Promise<ModelOutcome> {
  const { model } = request;
  // A key that was saved from a file often ends in a line break.
  const apiKey = connection.apiKey.trim();
  if (!/^[ -~]+$/.test(apiKey)) {
    return failure("permanent", `The secret ${model.apiKeySecret} is empty, or holds characters that no key has.`);
  }
  const outcome = await exchange(protocol, request, { ...connection, apiKey }).catch((error: unknown) =>
    connection.signal.aborted ? timedOut(model) : thrownFailure(model, error),
  );
  return outcome.kind === "failure" ? fitToShow(outcome, apiKey) : outcome;
}

async function exchange(
  protocol: OpenAiProtocol,
  request: ModelRequest,
  { apiKey, signal, onText }: ModelConnection,
): Promise<ModelOutcome> {
  const { model } = request;
  const origin = originOf(model, OPENAI_HOST);
  const body = protocol.body(request, origin);
  // The raw response, because the package's own stream hides whether the end marker came.
  const response = await new ProviderClient(model, apiKey).post(protocol.path, { body, signal }).asResponse();
  const assembly = protocol.assembly();
  for await (const { event, data } of payloads(response, model.stream)) {
    if (data.trim() === END) return assembly.finish(origin, true);
    if (event === "ping" || data.trim() === "") continue;
    const chunk = parsed(data);
    if (chunk === undefined) return failure("transient", `The response was not ${protocol.title} JSON: ${data}`);
    const error = event === "error" ? chunk : protocol.errorWithin(chunk);
    if (error) return providerFailure(model, error);
    const text = assembly.add(chunk);
    if (text !== "") onText?.(text);
    if (assembly.isOver) break;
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
  const failed = providerFailure(model, error.error, error.status);
  const waitMs = failed.cause === "permanent" ? undefined : retryAfterMs(error.headers, Date.now());
  return waitMs === undefined ? failed : { ...failed, retryAfterMs: waitMs };
}
