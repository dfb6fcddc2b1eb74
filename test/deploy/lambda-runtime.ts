// The process in which a deployed bundle runs. It stands in for Lambda's Node runtime, and Node runs it as it is.
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { pathToFileURL } from "node:url";

export interface Invocation {
  event: unknown;
  requestId: string;
  timeoutMs: number;
  /** Sets the function's clock ahead, which saves waiting for something to fall due. */
  clockAheadMs?: number;
}

export type Report =
  | { type: "ready" }
  | { type: "head"; statusCode: number; headers: Record<string, string> }
  | { type: "chunk"; bytes: Uint8Array }
  | { type: "result"; value?: unknown }
  | { type: "error"; stack: string };

const report = (message: Report) => process.send(message);
const streaming = new WeakSet();

globalThis.awslambda = {
  streamifyResponse(handler) {
    streaming.add(handler);
    return handler;
  },
  HttpResponseStream: {
    from(stream, { statusCode, headers }) {
      // As on Lambda, the status and headers go out with the first write, or never.
      stream.head = { type: "head", statusCode, headers };
      return stream;
    },
  },
};

function responseStream() {
  return new Writable({
    write(bytes, _encoding, done) {
      if (this.head) report(this.head);
      this.head = undefined;
      report({ type: "chunk", bytes });
      done();
    },
  });
}

const [file, exported] = process.env._HANDLER.split(".");
const entry = readdirSync(".").find((name) => [".js", ".mjs", ".cjs"].some((ending) => name === file + ending));
const bundle = await import(pathToFileURL(resolve(entry)).href);
const handler = bundle[exported] ?? bundle.default[exported];
if (!streaming.has(handler) && handler.length > 2) throw new Error("Lambda refuses a handler that takes a callback.");

const trueNow = Date.now;

async function invoke({ event, requestId, timeoutMs, clockAheadMs = 0 }: Invocation) {
  Date.now = () => trueNow() + clockAheadMs;
  const endsAt = trueNow() + timeoutMs;
  const context = {
    awsRequestId: requestId,
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    getRemainingTimeInMillis: () => Math.max(0, endsAt - trueNow()),
  };
  if (!streaming.has(handler)) return handler(event, context);
  const stream = responseStream();
  await Promise.all([handler(event, stream, context), finished(stream)]);
}

process.on("message", (invocation: Invocation) =>
  invoke(invocation).then(
    (value) => report({ type: "result", value }),
    (error) => report({ type: "error", stack: error?.stack ?? String(error) }),
  ),
);
process.on("disconnect", () => process.exit());
report({ type: "ready" });
