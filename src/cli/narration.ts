import type { Call, Run } from "../client/views.ts";
import type { Json } from "../core/json.ts";
import { oneLine, paint } from "./terminal.ts";

/** Everything worth saying about a run so far, in order. A line keeps its key from one state to the next. */
export function narrate(run: Run, keyForRealModel: string | undefined): Map<string, string> {
  const lines = new Map<string, string>();
  for (const turn of run.turns) {
    if (turn.model === "scripted") {
      const advice = keyForRealModel ? ` Set ${keyForRealModel} to use the real one.` : "";
      lines.set("scripted", paint("yellow", `A scripted model is answering.${advice}`));
    }
    const calls = run.calls.filter((call) => call.round === turn.round);
    // A turn without calls is the answer, which goes to stdout.
    if (calls.length > 0 && turn.text.trim()) lines.set(`turn ${turn.round}`, `  ${oneLine(turn.text)}`);
    for (const call of calls) lines.set(`${call.id} asked`, `${paint("cyan", "→")} ${describeCall(call)}`);
    for (const call of calls) {
      const progress = describeProgress(call);
      if (progress) lines.set(`${call.id} ${call.status} ${call.attempts}`, progress);
    }
  }
  return lines;
}

/** What a waiting run needs from a person, a line a call. */
export function describeWait(run: Run): string[] {
  return run.calls.flatMap((call) => {
    const subject = `${describeCall(call)} (call ${call.id})`;
    if (call.status === "awaiting_approval") return [`${subject} needs approval.`];
    if (call.status === "unknown") return [`${subject} may or may not have happened. It is not run again unchecked.`];
    if (call.blockedBy) return [`${subject} waits for call ${call.blockedBy.callId} of run ${call.blockedBy.runId}.`];
    return [];
  });
}

function describeCall(call: Call): string {
  return `${paint("bold", oneLine(call.tool))} ${preview(call.arguments)}`;
}

function describeProgress(call: Call): string | undefined {
  const tool = oneLine(call.tool);
  if (call.status === "succeeded") {
    return `${paint("green", "✓")} ${tool} ${paint("dim", preview(call.result))}${call.repeat ? " (a repeat)" : ""}`;
  }
  if (call.status === "failed") {
    return `${paint("red", "✗")} ${tool} ${oneLine(`${call.error?.code}: ${call.error?.message}`)}`;
  }
  if (call.status === "unknown") return `${paint("yellow", "?")} ${tool} outcome unknown`;
  if (call.status === "running" && call.attempts > 1) return `${paint("yellow", "↻")} ${tool} attempt ${call.attempts}`;
  return undefined;
}

function preview(value: Json): string {
  return oneLine(typeof value === "string" ? value : JSON.stringify(value));
}
