import type { Model } from "../app/types.ts";
import type { Json, JsonObject } from "../core/json.ts";
import { connectionFailed, failure, fitToShow, timedOut } from "./failure.ts";
import type { ModelConnection, ModelFailure, ModelOutcome } from "./model.ts";
import { retryAfterMs } from "./retry-after.ts";
import { serverSentEvents } from "./server-sent-events.ts";
import { objectOf, objectsOf } from "./wire-values.ts";

/** One request, and how to read what comes back. */
export interface Exchange {
  url: string;
  headers(apiKey: string): Record<string, string>;
  /** Fields that are `null` are left out. */
  body: JsonObject;
  /** Classes an error's body. One that came after a 200 has no status. */
  failure(body: Json, httpStatus?: number): ModelFailure;
  assembly: {
    /** Takes one event, or a whole response, and returns the answer text that it added. */
    add(chunk: JsonObject): string;
    /** Whether the end event has come, so that nothing after it can spoil the reply. */
    readonly isOver?: boolean;
    finish(): ModelOutcome;
  };
}

export async function postWithFetch(
  model: Model,
  connection: ModelConnection,
  exchange: Exchange,
): Promise<ModelOutcome> {
  // A key that was saved from a file often ends in a line break.
  const apiKey = connection.apiKey.trim();
  if (!/^[ -~]+$/.test(apiKey)) {
    return failure("permanent", `The secret ${model.apiKeySecret} is empty, or holds characters that no key has.`);
  }
  const outcome = await post(model, { ...connection, apiKey }, exchange).catch((error: unknown) =>
    connection.signal.aborted ? timedOut(model) : thrownFailure(error),
  );
  return outcome.kind === "failure" ? fitToShow(outcome, apiKey) : outcome;
}

export function urlOf(model: Model, vendorHost: string, path: string): string {
  return `${(model.baseUrl ?? `https://${vendorHost}`).replace(/\/+$/, "")}${path}`;
}

export function withoutNulls(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}

async function post(
  model: Model,
  { apiKey, signal, onText }: ModelConnection,
  exchange: Exchange,
): Promise<ModelOutcome> {
  const response = await fetch(exchange.url, {
    method: "POST",
    headers: { "content-type": "application/json", ...exchange.headers(apiKey) },
    body: JSON.stringify(withoutNulls(exchange.body)),
    // fetch strips only Authorization on a redirect, so these vendors' key headers would go along.
    redirect: "manual",
    signal,
  });
  if (!response.ok) return refusal(response, exchange);
  for await (const data of payloads(response, model.stream)) {
    const value = parsed(data);
    if (value === undefined) return failure("transient", `The model's response was not JSON: ${data}`);
    for (const chunk of Array.isArray(value) ? objectsOf(value) : [objectOf(value)]) {
      if (chunk.error) return exchange.failure(chunk);
      const text = exchange.assembly.add(chunk);
      if (text !== "") onText?.(text);
    }
    if (exchange.assembly.isOver) break;
  }
  return exchange.assembly.finish();
}

async function refusal(response: Response, exchange: Exchange): Promise<ModelFailure> {
  const { status, headers } = response;
  const text = await response.text();
  if (status < 400) {
    const advice = "Set the model's baseUrl to the final address.";
    return failure(
      "permanent",
      `The provider answered with a redirect (HTTP ${status}), which is not followed. ${advice}`,
    );
  }
  const failed = exchange.failure(parsed(text) ?? { message: text }, status);
  const waitMs = failed.cause === "permanent" ? undefined : retryAfterMs(headers, Date.now());
  return waitMs === undefined ? failed : { ...failed, retryAfterMs: Math.max(waitMs, failed.retryAfterMs ?? 0) };
}

/** Goes by what came, since some gateways ignore a request to stream. */
async function* payloads(response: Response, askedToStream: boolean): AsyncGenerator<string> {
  const type = response.headers.get("content-type") ?? "";
  if (!type.includes("event-stream") && (!askedToStream || /json|html/.test(type))) {
    yield await response.text();
    return;
  }
  for await (const { event, data } of serverSentEvents(response)) {
    if (event !== "ping" && !["", "[DONE]"].includes(data.trim())) yield data;
  }
}

function parsed(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function thrownFailure(error: unknown): ModelFailure {
  const cause = error instanceof Error ? error.cause : undefined;
  const isSilent =
    cause instanceof Error && "code" in cause && /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(`${cause.code}`);
  return isSilent
    ? failure(
        "transient",
        "The model sent nothing for 300 s, the most that Node waits. Long replies need `stream: true`.",
      )
    : connectionFailed(error);
}
