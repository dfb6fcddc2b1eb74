import type { Client } from "doggedly/client";

const KEEP_FILE_MS = 60_000;

/** Saves every row's result as JSON Lines. */
export async function downloadResults(client: Client, id: string): Promise<void> {
  const pages: Blob[] = [];
  for (let from: number | null = 0; from !== null; ) {
    const { results, next } = await client.batches.results(id, { from, limit: 1_000 });
    pages.push(new Blob(results.map((result) => `${JSON.stringify(result)}\n`)));
    from = next;
  }
  const href = URL.createObjectURL(new Blob(pages, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: `${id}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
}
