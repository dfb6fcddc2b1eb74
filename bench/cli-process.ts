import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

/** The built one, since a TypeScript loader's own memory would hide the CLI's. */
const CLI = fileURLToPath(new URL("../dist/src/cli/main.js", import.meta.url));

/** Sampled, because on Linux the kernel's figure starts from the parent's. */
const REPORT_PEAK_MEMORY = `
  import { writeSync } from "node:fs";
  let peak = 0;
  const sample = () => (peak = Math.max(peak, process.memoryUsage.rss()));
  setInterval(sample, 20).unref();
  process.on("exit", () => writeSync(3, String(sample())));`;

export interface CliProcess {
  stdout: Readable;
  ended: Promise<{ code: number | null; stderr: string; peakBytes: number }>;
  kill(): Promise<unknown>;
}

export function startCli(args: string[], env: Record<string, string>, { watchMemory = false } = {}): CliProcess {
  const preload = watchMemory ? ["--import", `data:text/javascript,${encodeURIComponent(REPORT_PEAK_MEMORY)}`] : [];
  const child = spawn(process.execPath, [...preload, CLI, ...args], {
    env: { ...env, AWS_EC2_METADATA_DISABLED: "true" },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const [stdout, stderr, report] = child.stdio.slice(1) as [Readable, Readable, Readable];
  const ended = Promise.all([once(child, "exit"), text(stderr), text(report)]).then(([[code], stderr, peak]) => ({
    code,
    stderr,
    peakBytes: Number(peak),
  }));
  const kill = (): Promise<unknown> => {
    child.kill("SIGKILL");
    return ended;
  };
  return { stdout: stdout.resume(), ended, kill };
}
