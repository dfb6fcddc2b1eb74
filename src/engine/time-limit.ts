import type { Clock } from "./services.ts";

export type Timed<Value> =
  { kind: "returned"; value: Value } | { kind: "threw"; error: unknown } | { kind: "timed_out" };

/** Stops waiting at the limit even if `work` ignores its signal, as users' code may. */
export function withTimeLimit<Value>(
  clock: Clock,
  limitMs: number,
  work: (signal: AbortSignal) => Value | Promise<Value>,
): Promise<Timed<Value>> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    const cancelTimer = clock.after(limitMs, () => {
      resolve({ kind: "timed_out" });
      controller.abort(new DOMException(`No answer within ${limitMs} ms.`, "TimeoutError"));
    });
    const end = (outcome: Timed<Value>): void => {
      cancelTimer();
      resolve(outcome);
    };
    (async (): Promise<Value> => work(controller.signal))().then(
      (value) => end({ kind: "returned", value }),
      (error: unknown) => end({ kind: "threw", error }),
    );
  });
}
