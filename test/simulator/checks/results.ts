import { isDeepStrictEqual } from "node:util";
import { type CallView, hasEnded, isSettled, type Job, type Ledger, RULES, Violation } from "../ledger.ts";

// What the model and the API's callers were told.

const TRUTH = "every call gets one true result";
const PERMANENCE = "what is recorded never changes";

export function resultsAreTrue(ledger: Ledger): void {
  const calls = ledger.runs.flatMap(({ job, view }) => view.calls.map((call) => ({ job, call })));
  const hasLanded = ({ id }: CallView): boolean =>
    ledger.executions.some(({ callId, landsAt }) => callId === id && landsAt !== undefined);

  for (const { job, call } of calls) {
    const broken = (what: string) => new Violation(TRUTH, `${call.id} ${what}.`);
    if (!isSettled(call)) throw broken(`is ${call.status} in a run that has ended`);
    if ((call.status === "failed" || call.repeat) && hasLanded(call)) throw broken("took effect, and is said not to");
    const rivals = calls.filter(
      (other) =>
        other.job.tenant === job.tenant &&
        other.call.tool === call.tool &&
        other.call.arguments.order === call.arguments.order &&
        hasLanded(other.call),
    );
    if (call.error?.code === "conflict" && rivals.length === 0) throw broken("conflicts with nothing that happened");
    if (call.status === "failed") continue;
    const source = ledger.answers.get(call.result ?? "");
    if (!call.repeat && source !== call.id) throw broken("succeeded with a result that nobody gave for it");
    const first = rivals.find((rival) => rival.call.id === source);
    if (call.repeat && (first?.job.user !== job.user || first.call.arguments.amount !== call.arguments.amount)) {
      throw broken("repeats the result of another user, or of other arguments");
    }
  }

  for (const view of ledger.views) {
    const open = view.calls.find((call) => !isSettled(call) && (hasEnded(view) || call.round < view.turns.length));
    if (open) throw new Violation(TRUTH, `${open.id} was shown as ${open.status} in a run that had moved on.`);
  }

  for (const { view } of ledger.runs) {
    const asked = view.turns.flatMap(({ text }) => {
      const reply = ledger.replies.get(text);
      if (!reply) throw new Violation(TRUTH, `${view.id} has a turn that the model never gave.`);
      return reply.complete ? reply.calls.map(({ name }) => name) : [];
    });
    const answered = view.calls.map(({ tool }) => tool);
    if (!isDeepStrictEqual(asked, answered)) throw new Violation(TRUTH, `${view.id} lacks a call, or has one more.`);
    const last = ledger.replies.get(view.turns.at(-1)?.text ?? "");
    if (view.status === "succeeded" && !(last?.complete && last.calls.length === 0 && view.output === last.text)) {
      throw new Violation(TRUTH, `${view.id} succeeded without the model's final answer.`);
    }
  }
}

function isSameThread(a: Job, b: Job): boolean {
  return a === b || (!!a.threadId && a.threadId === b.threadId && a.tenant === b.tenant && a.user === b.user);
}

export function theModelSeesTheRecord({ prompts, runs }: Ledger): void {
  for (const { job, tools, runs: shownRuns } of prompts) {
    const broken = (rule: string, what: string) => new Violation(rule, `For ${job.input}, the model ${what}.`);
    if (!job.scopes.includes("*") && tools.some(RULES.scopeOf)) {
      throw broken("only what is allowed runs", "was offered a tool that its caller may not use");
    }
    const numberOf = (id: string): number => Number(id.split("_")[2]);
    const thread = runs
      .filter((run) => isSameThread(run.job, job))
      // A run that the model never answered may be what it refuses, so later runs leave it out.
      .filter((run) => run.job === job || run.view.turns.length > 0 || run.view.error?.code !== "model_error")
      .sort((a, b) => numberOf(a.view.id) - numberOf(b.view.id));
    for (const [index, shown] of shownRuns.entries()) {
      const view = thread[index]?.view;
      if (view?.input !== shown.input) throw broken(TRUTH, "was not shown its own thread's runs, in order");
      if (shown.input !== job.input && shown.turns.length !== view.turns.length) {
        throw broken(PERMANENCE, "was shown part of an earlier run");
      }
      for (const [at, { text, calls, results }] of shown.turns.entries()) {
        if (view.turns[at]?.text !== text) throw broken(PERMANENCE, "was shown a reply that is not on record");
        const recorded = view.calls.filter(({ round }) => round === at + 1);
        const isFaithful = recorded.every(({ error, result }, position) => {
          const { text = "", isError } = results[position] ?? {};
          return error ? isError && text.includes(`"${error.code}"`) : !isError && text.endsWith(String(result));
        });
        if (results.length !== calls || recorded.length !== calls || !isFaithful) {
          throw broken(TRUTH, `was shown other results of round ${at + 1} than are on record`);
        }
      }
    }
  }
}

export function recordsNeverChange({ views, runs }: Ledger): void {
  for (const earlier of views) {
    const final = runs.find(({ view }) => view.id === earlier.id)?.view;
    const isKept = hasEnded(earlier)
      ? earlier.status === final?.status && earlier.output === final.output && earlier.endedAt === final.endedAt
      : true;
    const turnsAreKept = earlier.turns.every(({ text }, index) => final?.turns[index]?.text === text);
    const callsAreKept = earlier.calls.every(
      (call, index) => !isSettled(call) || JSON.stringify(call) === JSON.stringify(final?.calls[index]),
    );
    const hasGrown = hasEnded(earlier) && earlier.turns.length !== final?.turns.length;
    if (isKept && turnsAreKept && callsAreKept && !hasGrown) continue;
    throw new Violation(PERMANENCE, `${earlier.id} was ${JSON.stringify(earlier)}, and is ${JSON.stringify(final)}.`);
  }
}
