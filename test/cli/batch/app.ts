import { appendFileSync, existsSync } from "node:fs";
import { defineAgent, defineApp, defineTool, scriptedModel } from "../../../src/index.ts";

const { LEDGER } = process.env;

const tool = (name, more) =>
  defineTool({ name, description: "Acts.", parameters: { type: "object" }, effect: "write", ...more });

/** Writes its input to the ledger. Until LEDGER.mended exists, the row "fail" then fails and the row "hang" stalls. */
const model = scriptedModel(async ({ input, round }) => {
  if (round === 1) return { calls: [{ tool: input === "ask" ? "ask" : "record", arguments: { input } }] };
  const isBroken = () => !existsSync(`${LEDGER}.mended`);
  if (input === "fail" && isBroken()) throw new Error("Broken.");
  while (input === "hang" && isBroken()) await new Promise((resolve) => setTimeout(resolve, 50));
  return input.toUpperCase();
});

const record = tool("record", { execute: ({ input }) => appendFileSync(LEDGER, `${input}\n`) });
const ask = tool("ask", { approval: true, execute: () => "done" });

export default defineApp({
  agents: [defineAgent({ name: "clerk", instructions: "Help.", model, tools: [record, ask] })],
});
