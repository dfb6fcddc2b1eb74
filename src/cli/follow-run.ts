import type { Client } from "../client/client.ts";
import type { RunEvent } from "../client/event-views.ts";
import type { Run } from "../client/views.ts";

/** Shows each event of a run to `onEvent`, until it has ended or waits for a person. Returns the run as it then is. */
export async function followRun(
  client: Client,
  id: string,
  onEvent: (event: RunEvent) => void,
  signal: AbortSignal,
): Promise<Run> {
  for await (const event of client.runs.events(id, { signal })) {
    onEvent(event);
    if (event.type !== "run.waiting") continue;
    // Someone may have decided already.
    const run = await client.runs.get(id, { signal });
    if (run.status === "waiting") return run;
  }
  return client.runs.get(id, { signal });
}
