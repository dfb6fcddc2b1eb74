import type { Model } from "../app/types.ts";
import { isBulk } from "../core/ids.ts";
import type { Lease, RunEnd } from "../core/records.ts";
import { dueCalls, isComplete, workMsOf } from "../core/round.ts";
import { currentLease, failure, limitReached, nextRound, runDeadline, wakeWhileRunning } from "../core/run.ts";
import { backoffMs, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import { nextTurn, withReply } from "../core/turn.ts";
import type { ModelFailure } from "../models/model.ts";
import { swapDocument } from "../store/documents.ts";
import { placeHead } from "../store/layout.ts";
import { type StoredRun, updateHead } from "../store/runs.ts";
import { askOnce, withCheckedOutput } from "./ask-model.ts";
import { closeKeys } from "./business-keys.ts";
import { commitTurn } from "./commit.ts";
import type { Conversations } from "./conversations.ts";
import { endRun, finishRun } from "./finish.ts";
import { startLiveText } from "./live-text.ts";
import { takeRateTurn } from "./rate-limit.ts";
import { refOf, send, toCall, toLoop } from "./send.ts";
import type { LoopServices } from "./services.ts";
import { agentNamed } from "./topology.ts";

/** For loading the conversation before the model is asked, and storing the turn after. */
const LEASE_MARGIN_MS = 2 * SECOND_MS;

export interface Looper {
  services: LoopServices;
  conversations: Conversations;
}

/** Asks the model for the next round and stores its turn. False if the run must be looked at again. */
export async function takeTurn({ services, conversations }: Looper, from: StoredRun, hint: string): Promise<boolean> {
  const { clock } = services;
  const agent = agentNamed(services.app, from.head.agent);
  const model = agent?.model;
  if (!model)
    return endRun(services, from, failure("model_error", "A deploy has removed this run's agent or its model."));
  const limit = limitReached(from.last, agent.limits) ?? outOfAttempts(currentLease(from), model);
  if (limit) return endRun(services, from, limit);

  await closeKeys(services, from.head, from.last);
  // The attempt is counted before the history is loaded, in case loading it is what kills the function.
  const leased = await takeLease(services, from, model, hint);
  if (!leased) return false;
  const { run, lease } = leased;
  if (!currentLease(from)?.booked) {
    const { kind, at } = await takeRateTurn(services, model, { bulk: isBulk(run.head.runId), waits: lease.throttles });
    const booked = kind === "ask" || undefined;
    if (!booked || at > clock.now()) return backOff(services, run, { ...throttled(lease), until: at, booked });
  }
  const conversation = await conversations.load(run);

  const askedAt = clock.now();
  const limitMs = Math.min(model.timeoutMs, runDeadline(run, askedAt) - askedAt);
  const text = conversation.start.stream && startLiveText(services, run, lease);
  const answer = await askOnce(services, {
    agent,
    model,
    conversation,
    round: lease.round,
    limitMs,
    onText: text?.add,
  });
  // Awaited last, so that a slow write of text does not hold up the turn.
  const textStopped = text?.stop();
  try {
    if (answer.kind === "failure") return await afterFailure(services, run, lease, model, answer);

    const streamedBy = text?.authorOf(answer.reply.text);
    const durationMs = clock.now() - askedAt;
    const slot = {
      ...nextTurn(run, clock.now()),
      hint,
      streamedBy,
      model: answer.model,
      durationMs,
      workMs: isBulk(run.head.runId) ? (run.last ? workMsOf(run.last) : 0) + durationMs : undefined,
    };
    const turn = await withCheckedOutput(withReply(slot, answer, agent, conversation.start), agent);
    const round = await commitTurn(services, run.head, turn);
    if (!round) return false;
    if (turn.end) {
      conversations.forget(run.head);
      await finishRun(services, { ...run, last: round }, turn.end, turn.at);
      return true;
    }
    conversations.extend(run.head, conversation, round);
    const calls = dueCalls(round).map((due) => toCall(services, run.head, round, due));
    await send(services, isComplete(round) ? [toLoop(services, run.head)] : calls);
    return true;
  } finally {
    await textStopped;
  }
}

function outOfAttempts(lease: Lease | undefined, { maxAttempts }: Model): RunEnd | undefined {
  if (!lease || lease.attempts < maxAttempts) return undefined;
  return failure(
    "model_error",
    `The loop function was cut short in attempt ${lease.attempts}, the last. See its logs.`,
  );
}

async function takeLease(
  services: LoopServices,
  run: StoredRun,
  model: Model,
  hint: string,
): Promise<{ run: StoredRun; lease: Lease } | undefined> {
  const now = services.clock.now();
  const previous = currentLease(run);
  const round = nextRound(run);
  // The head was read after the rounds, and has got ahead of them.
  if (previous && previous.round > round) return undefined;
  const lease: Lease = {
    round,
    token: services.newToken(),
    hint,
    until: now + model.timeoutMs + LEASE_MARGIN_MS,
    attempts: (previous?.attempts ?? 0) + 1,
    throttles: previous?.throttles ?? 0,
  };
  const head = { ...run.head, status: "running", lease, sweeps: 0, wakeAt: wakeWhileRunning(run, now) } as const;
  const { stored } = await swapDocument(services, placeHead(head), head, run.headRev);
  if (stored?.value.lease?.token !== lease.token || stored.value.stop) return undefined;
  return { run: { ...run, head: stored.value, headRev: stored.rev }, lease };
}

async function afterFailure(
  services: LoopServices,
  run: StoredRun,
  lease: Lease,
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
async function backOff(services: LoopServices, run: StoredRun, lease: Lease): Promise<true> {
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
