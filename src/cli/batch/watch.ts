import type { Batch } from "../../client/batch-views.ts";
import { pause } from "../../client/transport.ts";
import type { Run } from "../../client/views.ts";
import { type Remote, resultsOf } from "./remote.ts";

const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 1_000;
const MAX_LISTED_ROWS = 10;

export interface Standstill {
  batch: Batch;
  /** The first few rows that wait for a person. */
  waiting: { id: string; run: Run }[];
}

/** Resolves when nothing more will happen unless a person acts. */
export async function watch(remote: Remote, onProgress: (batch: Batch) => void): Promise<Standstill> {
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(1.2 * pollMs, LONGEST_POLL_MS)) {
    const batch = await remote.ask(({ batches }, options) => batches.get(remote.id, options));
    onProgress(batch);
    if (batch.status !== "running" && batch.counts.running === 0) {
      const waiting = await firstWaiting(remote, Math.min(batch.counts.waiting, MAX_LISTED_ROWS));
      // A row still counts as waiting from its approval until its run ends.
      const isStill = batch.counts.waiting > 0 ? waiting.length > 0 : batch.status !== "cancelling";
      if (isStill && waiting.every(({ run }) => run.status === "waiting")) return { batch, waiting };
    }
    await pause(pollMs, remote.signal);
  }
}

async function firstWaiting(remote: Remote, count: number): Promise<Standstill["waiting"]> {
  const waiting: Standstill["waiting"] = [];
  if (count === 0) return waiting;
  for await (const { id, runId } of resultsOf(remote, "waiting")) {
    if (runId !== null) waiting.push({ id, run: await remote.ask(({ runs }, options) => runs.get(runId, options)) });
    if (waiting.length === count) break;
  }
  return waiting;
}
