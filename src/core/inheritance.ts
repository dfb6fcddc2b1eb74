import type { RequestedCall } from "../models/model.ts";
import { argumentsOf } from "./arguments.ts";
import { succeed, UNSTARTED } from "./call.ts";
import { digest } from "./ids.ts";
import type { CallRecord, Inheritance } from "./records.ts";
import { requestAt } from "./round.ts";
import type { WholeRun } from "./run-view.ts";
import { transcriptOf } from "./transcript.ts";

// A row that failed after a write is not started afresh: its next run goes on from there.

function fingerprintOf(request: RequestedCall, frozen?: string): string {
  return digest(request.name, argumentsOf(request, frozen));
}

/** Nothing, if no try of the row has made a write. */
export function inheritanceOf({ start, rounds }: WholeRun): Inheritance | undefined {
  const writes = { ...start?.inheritance?.writes };
  for (const round of rounds) {
    for (const [position, { effect, result, arguments: frozen }] of round.calls.entries()) {
      if (!effect || !result) continue;
      // As the model asked for it, and as it ran.
      for (const form of [undefined, frozen]) writes[fingerprintOf(requestAt(round, position), form)] = result;
    }
  }
  if (Object.keys(writes).length === 0) return undefined;
  const history = transcriptOf(rounds.filter(({ calls }) => calls.length > 0));
  return { writes, history: [...(start?.inheritance?.history ?? []), ...history] };
}

/** The model is shown the earlier writes, but may still ask for one again. */
export function inheritedCall(
  inheritance: Inheritance | undefined,
  request: RequestedCall,
  now: number,
): CallRecord | undefined {
  const result = inheritance?.writes[fingerprintOf(request)];
  return result && { ...succeed(UNSTARTED, result, now), repeat: true };
}
