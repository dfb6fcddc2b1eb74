import { defineAgent, defineApp, defineTool, scriptedModel } from "../../../src/index.ts";

const ESCAPES = "\u001b[2J\u001b]0;title\u0007\u009b31m\r\b";

/** An agent that calls its one tool, and then answers with the result. */
function agent(name, effect, execute, limits = {}) {
  return defineAgent({
    name,
    instructions: "Help.",
    model: scriptedModel(({ results }) => results[0]?.text ?? { text: `${ESCAPES}Wait.`, calls: [{ tool: "act" }] }),
    tools: [defineTool({ name: "act", description: "Acts.", parameters: { type: "object" }, effect, execute })],
    limits,
  });
}

export default defineApp({
  agents: [
    agent("escapes", "read", () => `one${ESCAPES}\ntwo`),
    agent("doubtful", "write", () => Promise.reject(new Error("socket hang up"))),
    agent("limited", "read", () => "ok", { maxRounds: 1 }),
    agent("stuck", "read", () => new Promise(() => {})),
    agent("sloppy", "read", () => {
      console.log("debugging");
      setInterval(() => {}, 1_000);
      Promise.reject(new Error("forgotten"));
      return "fine";
    }),
  ],
});
