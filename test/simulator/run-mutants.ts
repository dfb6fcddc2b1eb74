import { availableParallelism } from "node:os";
import { program } from "commander";
import { withBundle } from "./bundle.ts";
import { MUTANTS, mutating } from "./mutants.ts";

const { seeds } = program
  .name("npm run mutants --")
  .argument("[words...]", "only the mutants whose names hold one of these")
  .option("--seeds <count>", "how many seeds a mutant must pass to survive", Number, 20_000)
  .parse()
  .opts<{ seeds: number }>();

const waiting = MUTANTS.filter(({ name }) => program.args.length === 0 || program.args.some((w) => name.includes(w)));
const total = waiting.length;
if (total === 0) program.error("No mutant has such a name.");
let caught = 0;

async function hunt(): Promise<void> {
  for (let mutant = waiting.shift(); mutant; mutant = waiting.shift()) {
    const { failure, passed } = await withBundle([mutating(mutant)], (search) => search(1, seeds));
    const verdict = failure ? `seed ${String(failure.seed).padEnd(6)} ${failure.rule}` : `SURVIVED ${passed} seeds`;
    console.log(`${mutant.name.padEnd(36)} ${verdict}`);
    if (failure) caught++;
  }
}

console.log(`${"Without".padEnd(36)} ${"caught by".padEnd(11)} which breaks`);
await Promise.all(Array.from({ length: availableParallelism() }, hunt));
console.log(`${caught} of ${total} mutants were caught.`);
if (caught < total) process.exitCode = 1;
