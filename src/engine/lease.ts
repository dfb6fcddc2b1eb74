import type { Model } from "../app/types.ts";
import { isBulk } from "../core/ids.ts";
import type { Lease, RunHead } from "../core/records.ts";
import { currentLease, failure, hasEnded, nextRound, runDeadline, wakeWhileRunning } from "../core/run.ts";
import { backoffMs, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import type { ModelFailure } from "../models/model.ts";
import { swapDocument } from "../store/documents.ts";
import { placeHead } from "../store/layout.ts";
import { type StoredRun, updateHead } from "../store/runs.ts";
import { endRun } from "./finish.ts";
import { takeRateTurn } from "./rate-limit.ts";
import { refOf, send } from "./send.ts";
import type { Services } from "./services.ts";

// The right to ask the model. It saves tokens and counts attempts; it is the turn's slot that keeps a run whole.

/** For loading the conversation before the model is asked, and storing the turn after. Quick rounds share it. */
const LEASE_MARGIN_MS = 3 * SECOND_MS;
const LEAST_MARGIN_MS = SECOND_MS;

export interface Leased {
  run: StoredRun;
  lease: Lease;
  /** When the head was last known to have no stop flag. Whoever looks again moves it on, for the rounds that follow. */
  checkedAt: number;
}

/** `undefined` if another writer got in between. */
export async function takeLease(
  services: Services,
  run: StoredRun,
  model: Model,
  hint: string,
): Promise<Leased | undefined> {
  const previous = currentLease(run);
  const round = nextRound(run);
  // The head was read after the rounds, and has got ahead of them.
  if (previous && previous.round > round) return undefined;
  const counts = { attempts: (previous?.attempts ?? 0) + 1, throttles: previous?.throttles ?? 0 };
  const now = services.clock.now();
  const lease = { round, token: services.newToken(), hint, ...counts, until: now + model.timeoutMs + LEASE_MARGIN_MS };
  const head = { ...run.head, status: "running", lease, wakeAt: wakeWhileRunning(run, now) } as const;
  const { stored } = await swapDocument(services, placeHead(head), head, run.headRev);
  if (stored?.value.lease?.token !== lease.token || stored.value.stop) return undefined;
  return { run: { ...run, head: stored.value, headRev: stored.rev }, lease, checkedAt: now };
}

/** For a loop that goes straight on to the next round. Writes only if the lease would not last through it. */
export async function keepLease(
  services: Services,
  { run, checkedAt }: Leased,
  model: Model,
): Promise<Leased | undefined> {
  const lease = currentLease(run);
  if (!lease) return undefined;
  const isLongEnough = lease.until >= services.clock.now() + model.timeoutMs + LEAST_MARGIN_MS;
  if (isLongEnough) return { run, lease, checkedAt };
  const now = services.clock.now();
  const renewed = { ...lease, until: now + model.timeoutMs + LEASE_MARGIN_MS };
  const isMine = (head: RunHead): boolean => head.lease?.token === lease.token && !head.stop && !hasEnded(head.status);
  // Not one swap: the sweeper writes the head during any long round, and losing to it would mean waiting out the lease.
  const kept = await updateHead(services, run, (head) =>
    isMine(head) ? { ...head, lease: renewed, wakeAt: wakeWhileRunning({ ...run, head }, now) } : undefined,
  );
  return isMine(kept.head) ? { run: kept, lease: renewed, checkedAt: now } : undefined;
}

/** True if `requestsPerMinute` has put the attempt off. */
export async function waitsForRate(services: Services, { run, lease }: Leased, model: Model): Promise<boolean> {
  const { kind, at } = await takeRateTurn(services, model, { bulk: isBulk(run.head.runId), waits: lease.throttles });
  const booked = kind === "ask" || undefined;
  if (booked && at <= services.clock.now()) return false;
  return backOff(services, run, { ...throttled(lease), until: at, booked });
}

/** False if the run must be looked at again. */
export async function afterFailure(
  services: Services,
  { run, lease }: Leased,
  model: Model,
  { cause, message, retryAfterMs }: ModelFailure,
): Promise<boolean> {
  const now = services.clock.now();
  const { round, attempts: attempt } = lease;
  services.log.warn("model.failed", {
    ...refOf(run.head),
    agent: run.head.agent,
    round,
    attempt,
    cause,
    detail: message,
  });
  if (now >= runDeadline(run, now)) return false;
  const isThrottled = cause === "throttled";
  if (cause === "permanent" || (!isThrottled && attempt >= model.maxAttempts)) {
    const gaveUp = cause === "permanent" ? "" : ` Gave up after attempt ${attempt}.`;
    return endRun(services, run, failure("model_error", message + gaveUp));
  }
  const waitMs = retryAfterMs ?? backoffMs(attempt + lease.throttles, SECOND_MS, MINUTE_MS, services.newToken());
  // Never at once: the retry goes through the queue, and so gets an invocation with time to spare.
  return backOff(services, run, {
    ...(isThrottled ? throttled(lease) : lease),
    until: now + Math.max(waitMs, SECOND_MS / 2),
  });
}

function throttled(lease: Lease): Lease {
  return { ...lease, attempts: lease.attempts - 1, throttles: lease.throttles + 1 };
}

/** Turns the lease into a wait and sets a timer, so no function waits. */
async function backOff(services: Services, run: StoredRun, lease: Lease): Promise<true> {
  const { head } = await updateHead(services, run, (head) =>
    head.lease?.token === lease.token ? { ...head, lease } : undefined,
  );
  if (head.lease?.token !== lease.token) return true;
  const hint = { kind: "run", id: lease.hint, ...refOf(head) } as const;
  await send(services, [
    { queue: "loop", hint, notBefore: Math.min(lease.until, runDeadline(run, services.clock.now())) },
  ]);
  return true;
}
