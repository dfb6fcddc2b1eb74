import type { Json } from "../core/json.ts";
import { quoted, Refusal } from "./problem.ts";

export const MAX_BODY_BYTES = 1024 * 1024;

/** An empty body counts as `{}`. */
export async function readJson(request: Request): Promise<Json> {
  const bytes = await readBytes(request);
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes) || "{}");
  } catch (error) {
    throw new Refusal(400, "invalid_json", `The body is not JSON in UTF-8: ${quoted((error as Error).message)}`);
  }
}

/** Counts as it reads, since a chunked body declares no length. */
async function readBytes({ headers, body }: Request): Promise<Buffer> {
  refuseOverLimit(Number(headers.get("content-length")));
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling would close the connection before the refusal is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    refuseOverLimit(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function refuseOverLimit(bytes: number): void {
  if (bytes > MAX_BODY_BYTES)
    throw new Refusal(413, "body_too_large", `The body is over 1 MiB (${MAX_BODY_BYTES} bytes).`);
}
