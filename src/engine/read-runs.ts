import type { Run, RunPage, RunStatus } from "../client/views.ts";
import { isGone } from "../core/expiry.ts";
import { isRunId, type RunRef } from "../core/ids.ts";
import type { RunHead } from "../core/records.ts";
import { hasEnded } from "../core/run.ts";
import { runView } from "../core/run-view.ts";
import { clamp } from "../core/time.ts";
import type { Stored } from "../store/documents.ts";
import { LAST, LIST_SHARDS, type Listing, listingOf, listPartition, parseListSort } from "../store/layout.ts";
import { readHead, readWholeRun } from "../store/runs.ts";
import type { Clock, Services } from "./services.ts";

const LISTINGS: readonly Listing[] = ["active", "waiting", "succeeded", "failed", "cancelled"];
/** A filter that matches little gives a short page and a cursor, not a long wait. */
const MAX_SCANS = 5;
const SCAN_SIZE = 100;
/** A message's hop to a function and a reply of the model take longer, so an earlier look would be wasted. */
const SHORTEST_POLL_MS = 100;
const LONGEST_POLL_MS = 500;

export async function findHead(services: Services, run: RunRef): Promise<Stored<RunHead> | undefined> {
  const head = isRunId(run.runId) ? await readHead(services, run) : undefined;
  return head && !isGone(head.value, services.clock.now()) ? head : undefined;
}

export async function viewRun(services: Services, head: RunHead): Promise<Run> {
  return runView(await readWholeRun(services, head));
}

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

export interface Wait {
  waitMs: number;
  untilEnded: boolean;
  signal: AbortSignal;
}

/** Polls the small head, less often as time passes, and reads the whole run only when that looks worth it. */
export async function waitForRun(
  services: Services,
  from: RunHead,
  { waitMs, untilEnded, signal }: Wait,
): Promise<Run> {
  const { clock } = services;
  const isAwaited = (status: RunStatus): boolean => hasEnded(status) || (status === "waiting" && !untilEnded);
  const startedAt = clock.now();
  for (let head = from; ; ) {
    const waitedMs = clock.now() - startedAt;
    const isOver = waitedMs >= waitMs || signal.aborted;
    if (isOver || isAwaited(head.status)) {
      const run = await viewRun(services, head);
      if (isOver || isAwaited(run.status)) return run;
    }
    await sleep(clock, Math.min(clamp(waitedMs, SHORTEST_POLL_MS, LONGEST_POLL_MS), waitMs - waitedMs));
    head = (await readHead(services, head))?.value ?? head;
  }
}

export interface RunFilter {
  status?: RunStatus;
  agent?: string;
  user?: string;
  /** Where the page before ended. */
  before?: string;
  limit: number;
}

/** Newest first. `cursor` is the index's sort key. */
export async function listRuns(services: Services, tenant: string, filter: RunFilter): Promise<RunPage> {
  const runs: Run[] = [];
  let cursor = filter.before ?? LAST;
  for (let scans = 0; scans < MAX_SCANS; scans++) {
    const found = await scan(services, tenant, filter.status, cursor);
    for (let from = 0; from < found.length; ) {
      const sorts = found.slice(from, from + filter.limit - runs.length);
      from += sorts.length;
      runs.push(...(await Promise.all(sorts.map((sort) => viewIfMatching(services, tenant, sort, filter)))).flat());
      cursor = sorts.at(-1) ?? cursor;
      if (runs.length === filter.limit)
        return { runs, cursor: from < found.length || from === SCAN_SIZE ? cursor : null };
    }
    if (found.length < SCAN_SIZE) return { runs, cursor: null };
  }
  return { runs, cursor };
}

async function scan(
  { table }: Services,
  tenant: string,
  status: RunStatus | undefined,
  before: string,
): Promise<string[]> {
  const partitions = (status ? [listingOf(status)] : LISTINGS).flatMap((listing) =>
    Array.from({ length: LIST_SHARDS }, (_, shard) => listPartition(tenant, listing, shard)),
  );
  const range = { from: "0", to: before, descending: true, limit: SCAN_SIZE + 1 };
  const entries = await Promise.all(partitions.map((partition) => table.queryIndex("list", { partition, ...range })));
  // A run that is changing its status can be in two partitions at once.
  const sorts = new Set(entries.flat().map(({ sort }) => sort));
  sorts.delete(before);
  return [...sorts].sort().reverse().slice(0, SCAN_SIZE);
}

async function viewIfMatching(services: Services, tenant: string, sort: string, filter: RunFilter): Promise<Run[]> {
  const { runId, agent } = parseListSort(sort);
  const head = (filter.agent ?? agent) === agent ? await findHead(services, { tenant, runId }) : undefined;
  const run = head && (await viewRun(services, head.value));
  return run && (filter.status ?? run.status) === run.status && (filter.user ?? run.user) === run.user ? [run] : [];
}
