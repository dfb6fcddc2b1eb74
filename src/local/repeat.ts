import { setTimeout as sleep } from "node:timers/promises";

/** Resolves early, and without an error, once `signal` is aborted. */
export function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  return sleep(delayMs, undefined, { signal }).catch(() => {});
}

/** Runs `task` after each pause, never two at once, until `signal` is aborted. */
export async function repeat(everyMs: number, signal: AbortSignal, task: () => Promise<void>): Promise<void> {
  for (await pause(everyMs, signal); !signal.aborted; await pause(everyMs, signal)) await task();
}
