// npm run bench -- [engines] [bill] [cold-start] [memory]. With no part named, all but memory.
import { availableParallelism, cpus } from "node:os";
import { billFor, meanOf, usdPerMillion } from "./bill.ts";
import { coldStarts } from "./cold-start.ts";
import { ENGINES, startDoggedly } from "./engines.ts";
import { type Figures, measure, runMany, withEngine } from "./measure.ts";

type Cell = string | number | undefined;

function printTable(heads: string[], rows: Cell[][]): void {
  const show = (cell: Cell): string => (typeof cell === "number" ? String(Number(cell.toPrecision(3))) : (cell ?? ""));
  for (const row of [heads, heads.map(() => "---"), ...rows]) console.log(`| ${row.map(show).join(" | ")} |`);
  console.log();
}

async function engines(): Promise<void> {
  if (!("withResolvers" in Promise))
    throw new Error("Restate's SDK needs Node 22 or later. The figures are from Node 24.");
  const all = new Map<string, Figures>();
  for (const [name, start] of Object.entries(ENGINES)) {
    console.error(`Measuring ${name}.`);
    all.set(name, await withEngine(start, measure));
  }
  const { roundMs = Number.NaN, runsPerSecond = Number.NaN } = all.get("restate") ?? {};
  printTable(
    [
      "Engine",
      "Median round, ms",
      "× Restate",
      "Emulators' CPU a round, ms",
      "Runs a second",
      "× Restate",
      "Emulators' CPU a run, ms",
      "Stored, KB",
      "Restart, ms",
      "Killed just after a write",
    ],
    [...all].map(([name, it]) => [
      name,
      it.roundMs,
      it.roundMs / roundMs,
      it.emulatorRoundMs,
      it.runsPerSecond,
      it.runsPerSecond / runsPerSecond,
      it.emulatorRunMs,
      it.storedBytes && it.storedBytes / 1000,
      it.restartMs,
      it.afterKill,
    ]),
  );
}

async function bill(): Promise<void> {
  const [units, sizes]: [Cell[][], Cell[][]] = [[], []];
  for (const path of ["queued", "inline"] as const) {
    const cases = { "no delay": {}, "a 3 s model": { modelMs: 3_000 }, "a named tenant": { tenant: "shop" } };
    for (const [label, options] of Object.entries(cases)) {
      const mean = meanOf((await billFor(path, { rounds: 100 }, options)).rounds);
      units.push([
        `${path}, ${label}`,
        mean.writes,
        mean.reads,
        mean.sqsRequests,
        mean.invocations,
        usdPerMillion(mean),
      ]);
    }
    const { rounds, storedBytes, conversationBytes } = await billFor(path, { rounds: 100, bytes: 2_048 });
    const growth = usdPerMillion(meanOf(rounds.slice(99))) / usdPerMillion(meanOf(rounds.slice(9, 10)));
    sizes.push([path, storedBytes / 1000, storedBytes / conversationBytes, growth]);
  }
  printTable(["A round", "Write units", "Read units", "SQS requests", "Invocations", "USD a million"], units);
  printTable(["100 rounds of 2 KB", "Stored, KB", "× the conversation", "Round 100's bill × round 10's"], sizes);
}

async function coldStart(): Promise<void> {
  const bundles = coldStarts();
  const rows = bundles.map(({ name, bytes, loadMs }) => [
    name,
    bytes / 1e6,
    loadMs,
    loadMs / (bundles[0]?.loadMs ?? 0),
  ]);
  printTable(["Bundle", "MB", "Load, ms", "× bare"], rows);
}

function memory(): Promise<void> {
  return withEngine(
    (setting) => startDoggedly(setting, "queued"),
    async (dev, outside) => {
      const rows: Cell[][] = [];
      for (let runs = 2_000; runs <= 10_000; runs += 2_000) {
        await runMany(dev, outside, { rounds: 1 }, 2_000, 20);
        const { heapBytes, rssBytes } = await dev.probe("memory");
        rows.push([runs, heapBytes / 1e6, rssBytes / 1e6]);
      }
      printTable(["Runs", "dev's heap after a collection, MB", "Resident, MB"], rows);
    },
  );
}

const PARTS = new Map(Object.entries({ engines, bill, "cold-start": coldStart, memory }));
const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : ["engines", "bill", "cold-start"]) {
  const part = PARTS.get(name);
  if (!part) throw new Error(`There is no part "${name}". The parts are: ${[...PARTS.keys()].join(", ")}.`);
  await part();
}
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}.`);
