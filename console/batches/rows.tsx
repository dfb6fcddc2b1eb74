import type { Batch, RowResult } from "doggedly/client";
import type { VNode } from "preact";
import { useList } from "../data/use-list.ts";
import { inWords } from "../format.ts";
import { type Column, Table } from "../parts/table.tsx";
import { useSession } from "../session.ts";

type Listed = RowResult & { rowId: string };

const COLUMNS: Column<Listed>[] = [
  ["Row", (row) => row.rowId],
  [
    "Cause",
    ({ error }) => <span class="text">{error ? `${error.code}: ${error.message}` : "It waits for a person."}</span>,
    "main",
  ],
  ["Run", ({ runId, status }) => runId && <a href={`#/runs/${runId}`}>{status === "waiting" ? "Decide" : "Open"}</a>],
];

export function Rows({ batch, status }: { batch: Batch; status: "failed" | "waiting" }): VNode | null {
  const { client } = useSession();
  const hasAny = batch.counts[status] > 0;
  const list = useList<Listed, number>(
    async (from, signal) => {
      if (!hasAny) return [[], null];
      const { results, next } = await client.batches.results(batch.id, { status, from }, { signal });
      // Rows' own ids need not differ.
      return [results.map((row) => ({ ...row, id: String(row.index), rowId: row.id })), next];
    },
    [hasAny, batch.status],
    batch.endedAt ? undefined : 10_000,
  );
  if (!hasAny) return null;
  return (
    <section class="stack">
      <h2>{inWords(status)} rows</h2>
      <Table list={list} columns={COLUMNS} empty={<p class="muted">None to show yet.</p>} />
    </section>
  );
}
