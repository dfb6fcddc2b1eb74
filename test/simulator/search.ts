import { simulate } from "./simulate.ts";

// The entry point of a bundle: runs seeds until one fails, and prints a `Finding`.

export interface Finding {
  passed: number;
  cpuMs: number;
  failure?: { seed: number; rule: string; detail: string };
}

// Tools and routes throw all the time, and a seed that fails is run again from the source.
Error.stackTraceLimit = 0;

const [first = 0, last = 0, stride = 1] = process.argv.slice(2).map(Number);
const finding: Finding = { passed: 0, cpuMs: 0 };
for (let seed = first; seed <= last && !finding.failure; seed += stride) {
  const { failure } = await simulate(seed);
  if (failure) finding.failure = { seed, ...failure };
  else finding.passed++;
}
const { user, system } = process.cpuUsage();
console.log(JSON.stringify({ ...finding, cpuMs: (user + system) / 1000 }));
