import { Refusal } from "./problem.ts";

// A list's cursor is the index's sort key, made safe for a URL.

export const CURSOR = { type: "string", maxLength: 256, description: "From the page before." } as const;

export function decodeCursor(cursor: string | undefined): string | undefined {
  const sort = cursor && Buffer.from(cursor, "base64url").toString();
  if (sort === undefined || /^\d{14}#[\w#.-]+$/.test(sort)) return sort;
  throw new Refusal(400, "invalid_request", "The cursor is not one that a page of this list gave.");
}

export function encodeCursor<Page extends { cursor: string | null }>(page: Page): Page {
  return { ...page, cursor: page.cursor && Buffer.from(page.cursor).toString("base64url") };
}
