import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Plugin } from "esbuild";

/** The runtime with one guard taken out. `file` is under `src`, and holds `guard` exactly once. */
export interface Mutant {
  name: string;
  edits: { file: string; guard: string; without: string }[];
}

const mutant = (name: string, ...edits: [file: string, guard: string, without: string][]): Mutant => ({
  name,
  edits: edits.map(([file, guard, without]) => ({ file, guard, without })),
});

export const MUTANTS: readonly Mutant[] = [
  mutant("the token of a claim", ["engine/execution.ts", "claimed.token !== token", "false"]),
  mutant("the token of a report", ["core/attempt.ts", "stored.token !== token || ", ""]),
  mutant("the start window", ["engine/execution.ts", " && clock.now() < claimedAt + START_WINDOW_MS", ""]),
  mutant("the call's lease", ["core/attempt.ts", "dueAt: deadline + REPORT_WINDOW_MS", "dueAt: now"]),
  mutant("the wait for settleMs", ["core/attempt.ts", "deadline + tool.settleMs", "deadline"]),
  mutant("no retry of a write in doubt", ["core/attempt.ts", '!(isInDoubt(call) && call.effect === "write")', "true"]),
  mutant("the stricter effect", ["core/call.ts", "? recorded : declared", "? declared : declared"]),
  mutant("doubt never fails", ["core/call.ts", "if (isInDoubt(call)) return move", "if (false) return move"]),
  mutant("an earlier attempt's doubt", [
    "core/attempt.ts",
    "stored.doubtFrom === stored.attempts ? undefined : stored.doubtFrom",
    "undefined",
  ]),
  mutant("no early word from reconcile", ["core/reconciliation.ts", "askedAt < (call.quietAt ?? 0)", "false"]),
  mutant("a verdict's attempt number", ["core/decisions.ts", "decision.attempt !== call.attempts", "false"]),
  mutant("only reads run inline", ["engine/inline.ts", "!open.every(isSimple)", "!open.every(({ tool }) => tool)"]),
  mutant("no next round over open calls", ["engine/take-turn.ts", " && isComplete(round) && hasTime", " && hasTime"]),
  mutant("the end marker", [
    "engine/finish.ts",
    "await commitTurn(services, run.head, { ...nextTurn(run, services.clock.now()), end })",
    "{ turn: { ...nextTurn(run, services.clock.now()), end }, calls: [] }",
  ]),
  mutant("one writer of a turn", ["engine/commit.ts", "if (!won) return undefined;", ""]),
  mutant("the own-rev check", ["store/documents.ts", "stored?.rev === rev ?", "false ?"]),
  mutant("patience with a lost reply", ["store/documents.ts", "tries >= MAX_PUT_TRIES", "true"]),
  mutant("a torn query", ["store/runs.ts", "torn === -1 ? rounds : rounds.slice(0, torn + 1)", "rounds"]),
  mutant("a query torn at its first turn", [
    "store/runs.ts",
    "last.turn.round + 1 : first",
    "last.turn.round + 1 : round",
  ]),
  mutant("a head that landed unheard", [
    "engine/create-run.ts",
    "(started.won && stored.value.createdAt === now)",
    "false",
  ]),
  mutant("no takeover from a live owner", [
    "engine/business-keys.ts",
    'owner.state === "failed"',
    'owner.state !== "succeeded"',
  ]),
  mutant("no takeover from a success", ["engine/business-keys.ts", 'owner.state === "failed"', "isSettled(owner)"]),
  mutant("a key's fingerprint", ["engine/business-keys.ts", "record.fingerprint === mine.fingerprint", "true"]),
  mutant("a key's tenant", ["store/layout.ts", "business#\x24{tenant}#", "business#"]),
  mutant("closing calls on a stop", [
    "core/call.ts",
    "mustFinish ? stopping : fail(stopping, CANCELLED, now)",
    "stopping",
  ]),
  mutant("no retry once stopping", ["core/call.ts", "return call.stopping ?", "return false ?"]),
  mutant("a running write outlives a stop", ["core/call.ts", 'call.effect !== "read" : [', "false : ["]),
  mutant("approval", ["engine/admission.ts", "if (cleared.needsApproval)", "if (false)"]),
  // The freeze alone can go unpunished: arguments that differ are then put to a person again.
  mutant(
    "the approval's freeze",
    ["engine/screening.ts", "argumentsOf(request, call.arguments)", "argumentsOf(request, undefined)"],
    ["engine/screening.ts", "frozen !== call.arguments", "false"],
  ),
  mutant("approval again after a change", [
    "engine/screening.ts",
    "call.approved ? haveChanged",
    "call.approved ? false",
  ]),
  mutant("one decision a call", ["core/decisions.ts", 'call.state !== "awaiting_approval"', "false"]),
  mutant("check", ["engine/screening.ts", "await tool.check?.(args, ctx)", "{}"]),
  mutant("scopes in the worker", ["engine/screening.ts", "!holdsScopes(ctx.scopes, tool.scopes)", "false"]),
  mutant("scopes in the offer", ["core/turn.ts", "holdsScopes(scopes, tool.scopes)", "true"]),
  mutant("no call from a cut-off reply", ["core/turn.ts", 'ending !== "complete"', "false"]),
  mutant("order in a round", ["core/round.ts", "isSettled(call) || (isParallel", "true || (isParallel"]),
  mutant("the sweeper's hint", ["engine/sweeper.ts", "await send(services, [toLoop(services, run.head, true)]);", ""]),
  mutant("a redelivery repeats its follow-up", ["engine/worker.ts", "recordAt(site).hint === hint.id", "false"]),
  mutant("other messages do not", ["engine/worker.ts", "recordAt(site).hint === hint.id", "true"]),
  mutant("nor do they in the loop", ["engine/loop.ts", "!hint.repair && need.round.turn.hint !== hint.id", "false"]),
  mutant("a look at the siblings", ["engine/follow-up.ts", "hasOpenSibling ? await", "false ? await"]),
  mutant("the request key", ["engine/create-run.ts", "idempotencyKey === undefined ?", "true ?"]),
  mutant("one run at a time in a thread", [
    "engine/create-run.ts",
    "!(await ensureFinished(services, latest))",
    "false",
  ]),
  mutant("the listed status", ["engine/status.ts", "hasEnded(status) || status === run.head.status", "true"]),
  mutant("the chase for onEvent", ["engine/finish.ts", "head.owed?.length ?", "false ?"]),
  mutant("a row counted once", ["core/block.ts", "waiting: block.waiting.filter((other) => other !== row),", ""]),
  mutant("a retried row leaves the failed", ["core/block.ts", "pass > 1 ? -1 : 0", "0"]),
  mutant("the block's swap", ["batch/tend-block.ts", "stored.rev)).won) continue;", "stored.rev)).won) {}"]),
  mutant("a row's own run id", [
    "batch/rows.ts",
    "[head.nonce, grant.pass, row]",
    "[head.nonce, grant.pass, row, head.sweeps]",
  ]),
  mutant("a row's run id by pass", ["batch/rows.ts", "[head.nonce, grant.pass, row]", "[head.nonce, row]"]),
  mutant("a row's missing run", ["batch/tend-block.ts", 'state.kind === "absent" ||', ""]),
  mutant("a row's first hint", ["batch/tend-block.ts", "from.hint === hint.id", "false"]),
  mutant("folding a block's counts", ["core/batch.ts", "addTallies(head.tally, block.tally)", "head.tally"]),
  mutant("no folding while rows wait", ["core/batch.ts", "block.waiting.length > 0", "false"]),
  mutant("the slot check", ["core/batch.ts", "slotHolders(head).some(", "head.grants.some("]),
  mutant("no row in a pause", ["core/batch.ts", 'head.state === "running" && slotHolders', "slotHolders"]),
  mutant("the batch's limit", ["core/batch.ts", "Math.min(rows, limit ?? rows)", "rows"]),
  mutant("a row's inheritance", ["core/turn.ts", "inheritedCall(inheritance, request, now)", "undefined"]),
  mutant("an edited write's inheritance", ["core/inheritance.ts", "narrowed(ran, asked)", "ran"]),
  mutant("the page's fingerprint", ["batch/upload.ts", "stored.value.fingerprint !== page.fingerprint", "false"]),
  mutant("the batch's sweep", ["batch/control.ts", "await send(services, toBlocks(services, head, grants));", ""]),
  mutant("the result errand", ["engine/create-run.ts", 'start.jobId && "result"', "undefined"]),
  mutant("a job's key", ["batch/intake.ts", "idempotencyKey: `job\\n\x24{id}`", "idempotencyKey: undefined"]),
  mutant("a job's wait for its thread", [
    "batch/intake.ts",
    'creation.kind === "thread_busy") {',
    'creation.kind === "thread_busy") { return;',
  ]),
  mutant("the rate's counter", ["engine/rate-limit.ts", "(stored?.value ?? 0) < size", "true"]),
];

function pathOf(file: string): string {
  return fileURLToPath(new URL(`../../src/${file}`, import.meta.url));
}

/** By path. Throws if the source has moved on, since a mutant that changes nothing proves nothing. */
export function mutatedSources({ name, edits }: Mutant): Map<string, string> {
  const sources = new Map<string, string>();
  for (const { file, guard, without } of edits) {
    const parts = (sources.get(pathOf(file)) ?? readFileSync(pathOf(file), "utf8")).split(guard);
    if (parts.length !== 2) {
      throw new Error(`The mutant "${name}" needs \`${guard}\` once in src/${file}, and finds ${parts.length - 1}.`);
    }
    sources.set(pathOf(file), parts.join(without));
  }
  return sources;
}

export function mutating(chosen: Mutant): Plugin {
  const sources = mutatedSources(chosen);
  return {
    name: "mutant",
    setup(build) {
      build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const contents = sources.get(path);
        return contents === undefined ? undefined : { contents, loader: "ts" };
      });
    },
  };
}
