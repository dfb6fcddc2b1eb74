import { STATUS_CODES } from "node:http";
import type { Problem } from "../client/views.ts";

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  // The rest of the body is still on its way, so the connection cannot carry another request.
  413: { connection: "close" },
};

/** Thrown anywhere in a route; becomes the response. */
export class Refusal extends Error {
  readonly problem: Problem;

  constructor(status: number, code: string, detail: string, more: Pick<Problem, "runId"> = {}) {
    super(detail);
    this.problem = { type: "about:blank", title: STATUS_CODES[status] ?? "Error", status, code, detail, ...more };
  }

  toResponse(): Response {
    const { status } = this.problem;
    return Response.json(this.problem, {
      status,
      headers: { "content-type": "application/problem+json", ...HEADERS[status] },
    });
  }
}

/** Quotes a caller's text in a message, at a bounded length. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}
