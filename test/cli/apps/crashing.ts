import { appendFileSync } from "node:fs";
import { defineAgent, defineApp, defineTool, scriptedModel } from "../../../src/index.ts";

const { LEDGER, HANG } = process.env;

/** Leaves a line in the ledger. While HANG is set, a step named `hang…` never returns from there. */
function step(name, effect) {
  return defineTool({
    name,
    description: "Takes a step.",
    parameters: { type: "object" },
    effect,
    timeoutMs: 4_000,
    settleMs: 100,
    execute() {
      appendFileSync(LEDGER, `${name}\n`);
      return HANG && name.startsWith("hang") ? new Promise(() => {}) : name;
    },
  });
}

function agent(name, tools) {
  const model = scriptedModel(({ round, results }) =>
    round <= tools.length ? { calls: [{ tool: tools[round - 1].name }] } : results.map(({ text }) => text).join(" "),
  );
  return defineAgent({ name, instructions: "Help.", model, tools });
}

export default defineApp({
  agents: [
    agent("reader", [step("charge", "write"), step("hang_read", "read"), step("ship", "write")]),
    agent("writer", [step("hang_write", "write")]),
  ],
});
