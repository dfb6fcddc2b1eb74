import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "../support/cli.ts";
import { startGate } from "../support/gate.ts";
import { buildCli, callApi } from "./dev-processes.ts";
import { expectPaidOnce, honour, startBank, startPayingModel } from "./outside.ts";

const INPUTS = Array.from({ length: 60 }, (_, row) => `row${row}`);
/** So that the upload takes several pages. */
const PADDING = "x".repeat(60_000);
const PATIENCE = { timeout: 120_000, interval: 5 };

test("a batch whose server and CLI are killed again and again has each row once, in order, and pays once", async (t) => {
  let trap: { after: number; lands: boolean; isSprung?: boolean } | undefined;
  const bank = await startBank(t, (payment) => {
    if (!trap || trap.isSprung || bank.ledger.length < trap.after) return honour(payment);
    if (trap.lands) payment.land();
    trap.isSprung = true;
  });
  const { startDev, startCli } = await buildCli(t, bank, await startPayingModel(t));
  const gate = await startGate(t);
  const folder = await scratchFolder(t);
  const [file, out] = [join(folder, "in.csv"), join(folder, "out.jsonl")];
  await writeFile(file, ["id,input", ...INPUTS.map((input) => `${input},"${input}\n${PADDING}"`)].join("\n"));

  let dev: Awaited<ReturnType<typeof startDev>>;
  let cli: ReturnType<typeof startCli>;
  async function restartDev() {
    await dev?.stop("SIGKILL");
    for (const response of gate.held.splice(0)) response.destroy();
    dev = await startDev("dev");
    gate.target = dev.url;
  }
  async function restartCli() {
    await cli?.stop("SIGKILL");
    cli = startCli(["batch", file, "--agent", "reconciled", "--out", out, "--concurrency", "8"], gate.url);
  }
  const batches = async () => (await callApi(dev.url, "GET", "/v1/batches")).body.batches;

  await restartDev();
  for (const [pagesToPass, killsServer] of [
    [0, false],
    [1, true],
  ]) {
    Object.assign(gate, { pagesToPass, held: [] });
    await restartCli();
    await vi.waitFor(() => expect(gate.held).not.toEqual([]), PATIENCE);
    const [{ status, rows }] = await batches();
    expect({ status, isPartial: rows > 0 && rows < INPUTS.length }).toEqual({ status: "uploading", isPartial: true });
    await cli.stop("SIGKILL");
    if (killsServer) await restartDev();
  }
  gate.pagesToPass = Number.POSITIVE_INFINITY;

  // Each kill of the server cuts off a payment, by turns one that has landed and one that has not.
  for (const [turn, after] of [15, 55, 95, 135].entries()) {
    trap = { after, lands: turn % 2 === 0 };
    await Promise.all([turn > 0 && restartDev(), restartCli()]);
    await vi.waitFor(() => expect(trap.isSprung).toBe(true), PATIENCE);
    await dev.stop("SIGKILL");
  }
  await restartDev();
  await restartCli();

  const { code, stderr } = await cli.ended;
  expect(code, stderr).toBe(0);
  const lines = (await readFile(out, "utf8")).trimEnd().split("\n");
  const rows = lines.map((line) => JSON.parse(line)).map((row) => ({ ...row, input: row.id }));
  expectPaidOnce(bank, INPUTS, rows);
  expect(await batches()).toMatchObject([{ status: "completed", rows: 60, counts: { succeeded: 60 } }]);
});
