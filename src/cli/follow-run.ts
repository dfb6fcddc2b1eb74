import { setTimeout as sleep } from "node:timers/promises";
import { type Client, isUnderWay } from "../client/client.ts";
import type { Run } from "../client/views.ts";

const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 500;

/** Shows each state of a run to `onState`, until it has ended or waits for a person. Returns the last. */
export async function followRun(
  client: Client,
  first: Run,
  onState: (run: Run) => void,
  signal: AbortSignal,
): Promise<Run> {
  let run = first;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.2, MAX_PAUSE_MS)) {
    onState(run);
    if (!isUnderWay(run)) return run;
    await sleep(pauseMs, undefined, { signal });
    run = await client.runs.get(run.id, { signal });
  }
}
