import { expect, test, vi } from "vitest";
import { buildCli, callApi } from "./dev-processes.ts";
import { expectPaidOnce, honour, startBank, startPayingModel } from "./outside.ts";
import { SETTLE_MS, TIMEOUT_MS } from "./payments-app.ts";

const MARGIN_MS = 5_000;
const CASES = [
  { input: "model", agent: "reconciled", label: "in a model call", boundMs: TIMEOUT_MS + MARGIN_MS },
  { input: "landed", agent: "reconciled", label: "in a write that landed" },
  { input: "dropped", agent: "reconciled", label: "in a write that did not land" },
  { input: "doubtful", agent: "unreconciled", label: "in a write with no reconcile" },
];

test("a lone process that is killed, and loses its queues, takes up every run when it starts again", async (t) => {
  const stuck = new Set<string>();
  let isKilled = false;
  const bank = await startBank(t, (payment) => {
    if (isKilled) return honour(payment);
    if (payment.reference === "landed-a") payment.land();
    stuck.add(payment.reference);
  });
  const model = await startPayingModel(t, async (input) => {
    if (!isKilled && input === "model") await new Promise(() => stuck.add(input));
  });
  const { startDev } = await buildCli(t, bank, model);

  const before = await startDev("before");
  const created = await Promise.all(
    CASES.map(({ agent, input }) => callApi(before.url, "POST", "/v1/runs", { agent, input })),
  );
  await vi.waitFor(() => expect(stuck.size).toBe(CASES.length), { timeout: 60_000, interval: 5 });
  await before.stop("SIGKILL");
  isKilled = true;
  const killedAt = Date.now();
  const { url } = await startDev("after");
  const readyAt = Date.now();

  const runs = [];
  const lines = [`Seconds from a restart until a run moved. The restart took ${(readyAt - killedAt) / 1000}.`];
  for (const [index, { label, boundMs = TIMEOUT_MS + SETTLE_MS + MARGIN_MS }] of CASES.entries()) {
    const path = `/v1/runs/${created[index].body.id}`;
    const run = (await callApi(url, "GET", `${path}?wait=25`)).body;
    const { entries } = (await callApi(url, "GET", `${path}/audit`)).body;
    // Noting that the attempt was lost is not yet progress.
    const moves = entries.filter(({ type }) => type !== "call.attempt_failed").map(({ at }) => Date.parse(at));
    const tookMs = Math.min(...moves.filter((at) => at > killedAt)) - readyAt;
    lines.push(`${label.padEnd(42)}${(tookMs / 1000).toFixed(1)} (bound ${boundMs / 1000})`);
    runs.push(run);
  }
  console.log(lines.join("\n"));

  expect(runs.pop()).toMatchObject({ status: "waiting", calls: [{ status: "unknown", attempts: 1 }, { attempts: 0 }] });
  expectPaidOnce(bank, ["model", "landed", "dropped"], runs);
});
