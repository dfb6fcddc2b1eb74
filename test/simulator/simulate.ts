import { withApi } from "./api-host.ts";
import * as batches from "./checks/batches.ts";
import * as effects from "./checks/effects.ts";
import * as intake from "./checks/intake.ts";
import * as results from "./checks/results.ts";
import * as runs from "./checks/runs.ts";
import { type AuditEntry, type Job, type RunView, runsOf, Violation } from "./ledger.ts";
import { attend } from "./people.ts";
import { ADMIN_KEY, createPlatform } from "./platform.ts";
import { WORKLOADS } from "./workloads.ts";
import { createWorld, START_MS, type World } from "./world.ts";

export interface Outcome {
  /** The faults and outcomes that occurred. */
  seen: Set<string>;
  failure?: { rule: string; detail: string };
}

/** One seed, from an empty table to the checks. Seeds must run one at a time. */
export async function simulate(seed: number, trace?: string[]): Promise<Outcome> {
  const world = createWorld(seed, trace);
  world.note?.(JSON.stringify({ ...world.scenario, faults: [...world.scenario.faults] }));
  try {
    await play(world);
    check(world);
    noteOutcomes(world);
    return { seen: world.seen };
  } catch (error) {
    if (!(error instanceof Violation)) throw new Error(`The simulator broke on seed ${seed}.`, { cause: error });
    return { seen: world.seen, failure: { rule: error.rule, detail: error.message } };
  }
}

async function play(world: World): Promise<void> {
  const { ledger } = world;
  const platform = createPlatform(world);
  const keys = new Map([["default", ADMIN_KEY]]);
  const stored: { key: string; runId: string }[] = [];
  // From the table, so that a run whose client never heard of it is held to the guarantees too.
  platform.onRunStored((tenant, runId) => {
    const key = keys.get(tenant) ?? "";
    stored.push({ key, runId });
    world.spawn(attend(world, platform, key, runId));
  });

  async function readBack({ key, runId }: (typeof stored)[number]): Promise<void> {
    const path = `/v1/runs/${runId}`;
    const { body: view } = await platform.http<RunView>({ method: "GET", path, key });
    const audit = await platform.http<{ entries: AuditEntry[] }>({ method: "GET", path: `${path}/audit`, key });
    ledger.runs.push({ job: ledger.jobs.get(view.input ?? view.user) as Job, view, audit: audit.body.entries });
  }

  await withApi(platform.services, async () => {
    for (const workload of WORKLOADS[world.scenario.work]) world.spawn(workload({ world, platform, keys }));
    await world.runUntilQuiet();
    ledger.lastedMs = world.clock.now() - START_MS;
    world.heal();
    for (const run of stored) world.spawn(readBack(run));
    await world.runUntilQuiet();
  });
}

function check({ ledger, scenario }: World): void {
  effects.writesAreNotRepeated(ledger);
  batches.retriesRepeatNoWrite(ledger);
  effects.businessKeysHold(ledger);
  effects.onlyWhatIsAllowedRuns(ledger);
  effects.onlyReadsRunAhead(ledger);
  effects.cancelStartsNothing(ledger);
  runs.everyRunEnds(ledger);
  results.resultsAreTrue(ledger);
  results.recordsNeverChange(ledger);
  runs.oneRunForEachRequest(ledger);
  results.theModelSeesTheRecord(ledger);
  effects.roundsKeepTheirOrder(ledger);
  intake.eachJobIsAnswered(ledger);
  if (ledger.batch) {
    batches.oneRunEachPass(ledger, ledger.batch);
    batches.resultsAreInOrder(ledger, ledger.batch);
    batches.countsAreExact(ledger, ledger.batch);
    batches.theCapHolds(ledger, ledger.batch);
    batches.holdsStartNothing(ledger.batch);
  }
  if (scenario.requestsPerMinute) runs.theRateHolds(ledger, scenario.requestsPerMinute);
  runs.messagesAreBounded(ledger);
  if (scenario.hasOnEvent) runs.onEventHearsAll(ledger);
  if (scenario.mode === "lost replies") runs.nothingIsInDoubt(ledger);
}

function noteOutcomes({ ledger, scenario, seen }: World): void {
  seen.add(`mode: ${scenario.mode}`);
  if (scenario.hasLargePayloads) seen.add("chunked record");
  if (scenario.requestsPerMinute && ledger.prompts.length > 2) seen.add("requests paced");
  if (ledger.deadLetters.length > 0) seen.add("job dead-lettered");
  for (const { runId, status, error } of ledger.jobResults) seen.add(`job ${runId ? status : error?.code}`);
  for (const { status, pause } of ledger.batch?.views ?? [])
    seen.add(`batch ${status}${pause ? `: ${pause.code}` : ""}`);
  for (const { job, view, audit } of ledger.runs) {
    if (job.ownReply) seen.add(`own calls ${view.status}`);
    if (job.row !== undefined && runsOf(ledger, job).length > 1) {
      seen.add("row retried");
      if (view.calls.some(({ repeat, tool }) => repeat && tool !== "refund")) seen.add("write inherited");
    }
    seen.add(`run ${view.error?.code ?? view.status}`);
    if (job.accepted.some(({ status }) => status === 200)) seen.add("request repeated");
    for (const { type } of audit) seen.add(type);
    for (const call of view.calls) seen.add(`call ${call.repeat ? "repeat" : (call.error?.code ?? call.status)}`);
  }
}

/** Runs the seed again, this time with a trace. */
export async function explain(seed: number): Promise<string> {
  const trace: string[] = [];
  const { failure } = await simulate(seed, trace);
  const verdict = failure ? `breaks "${failure.rule}": ${failure.detail}` : "passes.";
  return [...trace, "", `Seed ${seed} ${verdict}`, `Replay it with: npm run simulate -- --seed ${seed}`].join("\n");
}
