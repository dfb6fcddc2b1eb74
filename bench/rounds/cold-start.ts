import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { writeBundle } from "../../infra/bundle.ts";
import { apiEntry, intakeEntry, loopEntry, sweeperEntry, workerEntry } from "../../infra/entries.ts";
import { FrontDoor } from "../../infra/props.ts";
import { median } from "./measure.ts";
import { QUIET_ENV } from "./processes.ts";

const LOADS = 11;
const APP = fileURLToPath(new URL("../../examples/support/agents.ts", import.meta.url));

const BARE = `import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SQSClient } from "@aws-sdk/client-sqs";
export const clients = [new DynamoDBClient(), new SQSClient()];`;

/** Loading sends nothing, but whatever did would stay on this machine. */
const ENV = {
  ...QUIET_ENV,
  AWS_REGION: "us-east-1",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_ACCESS_KEY_ID: "bench",
  AWS_SECRET_ACCESS_KEY: "bench",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  ...Object.fromEntries(
    ["TABLE", "QUEUE_PREFIX", "WORKER", "SECRET_PREFIX", "ADMIN_SECRET"].map((name) => [`DOGGEDLY_${name}`, "x"]),
  ),
};

/** The example's bundles as the construct builds them, after the bare clients. They take turns, so that noise hits all alike. */
export function coldStarts(): { name: string; bytes: number; loadMs: number }[] {
  const folder = mkdtempSync(join(tmpdir(), "doggedly-bench-"));
  const sources = {
    "bare clients": BARE,
    api: apiEntry(APP, FrontDoor.FUNCTION_URL),
    loop: loopEntry(APP, ["chat"]),
    worker: workerEntry(APP),
    intake: intakeEntry(APP),
    sweeper: sweeperEntry(),
  };
  try {
    const bundles = Object.entries(sources).map(([name, source]) => {
      const file = join(folder, `${name}.mjs`);
      writeBundle(source, file);
      return { name, file, times: [] as number[] };
    });
    for (let load = 0; load < LOADS; load++) for (const { file, times } of bundles) times.push(loadMs(file));
    return bundles.map(({ name, file, times }) => ({ name, bytes: statSync(file).size, loadMs: median(times) }));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function loadMs(file: string): number {
  const script = `const from = performance.now(); await import(${JSON.stringify(pathToFileURL(file))}); console.log(performance.now() - from);`;
  return Number(execFileSync(process.execPath, ["--input-type=module", "-e", script], { env: ENV, encoding: "utf8" }));
}
