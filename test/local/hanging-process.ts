// A process whose tool, model call and HTTP wait all hang. With a data folder it waits to be killed; without, it closes.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { defineAgent, defineApp } from "../../src/index.ts";
import { listen } from "../../src/local/listen.ts";
import { startTestSystem } from "../support/system.ts";
import { QUESTION, weatherApp } from "./weather-app.ts";

const LONG_MS = 300_000;
const dataDir = process.argv[2];

const silentModel = createServer().unref();
silentModel.on("connection", (socket) => socket.unref());
const model = { protocol: "chat", name: "m", baseUrl: await listen(silentModel), timeoutMs: LONG_MS } as const;

let toolStarted = (_runId: string) => {};
const started = new Promise<string>((resolve) => {
  toolStarted = resolve;
});
const { agents } = weatherApp(
  ({ runId, signal }) => {
    toolStarted(runId);
    return sleep(LONG_MS, undefined, { signal });
  },
  { timeoutMs: dataDir ? 2_000 : LONG_MS },
);
const app = defineApp({ agents: [...agents, defineAgent({ name: "silent", instructions: "Help.", model })] });
const system = await startTestSystem(app, { dataDir, secrets: { OPENAI_API_KEY: "test" } });

system.run(QUESTION).catch(() => {});
const runId = await started;
if (dataDir) {
  console.log(JSON.stringify({ runId, adminKey: system.adminKey }));
} else {
  await Promise.all([
    once(silentModel, "request"),
    system.request("POST", "/v1/runs", { ...QUESTION, agent: "silent" }),
  ]);
  await system.close();
}
