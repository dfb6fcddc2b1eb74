import { useState } from "preact/hooks";
import { type Loaded, useLoad } from "./use-load.ts";

export const PAGE_SIZE = 25;

export interface List<Item> extends Loaded<{ items: Item[]; hasMore: boolean }> {
  showMore(): void;
}

type ReadPage<Item, Cursor> = (cursor: Cursor | undefined, signal: AbortSignal) => Promise<[Item[], Cursor | null]>;

/** Reads on through short and empty pages until it has enough to show. */
export function useList<Item, Cursor>(
  readPage: ReadPage<Item, Cursor>,
  inputs: unknown[],
  everyMs?: number,
): List<Item> {
  const [wanted, setWanted] = useState(PAGE_SIZE);

  async function read(signal: AbortSignal): Promise<{ items: Item[]; hasMore: boolean }> {
    const items: Item[] = [];
    for (let cursor: Cursor | undefined; ; ) {
      const [page, next] = await readPage(cursor, signal);
      items.push(...page);
      if (next === null || items.length >= wanted) return { items, hasMore: next !== null };
      cursor = next;
    }
  }

  const loaded = useLoad(read, [...inputs, wanted], everyMs);
  return { ...loaded, showMore: () => setWanted((loaded.value?.items.length ?? 0) + PAGE_SIZE) };
}
