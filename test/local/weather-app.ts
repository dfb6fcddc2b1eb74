import { defineAgent, defineApp, defineTool, scriptedModel, type ToolContext } from "../../src/index.ts";

/** An agent `weather` that calls one tool, and answers with its result. */
export function weatherApp(
  execute: (ctx: ToolContext) => unknown,
  { timeoutMs = 30_000, secrets = [] as string[] } = {},
) {
  const tool = defineTool({
    name: "get_weather",
    description: "Gets the weather.",
    parameters: { type: "object", properties: {} },
    effect: "read",
    secrets,
    timeoutMs,
    execute: async (_, ctx) => String(await execute(ctx)),
  });
  const model = scriptedModel(({ results }) => results[0]?.text ?? { calls: [{ tool: "get_weather" }] });
  return defineApp({ agents: [defineAgent({ name: "weather", instructions: "Help.", model, tools: [tool] })] });
}

export const QUESTION = { agent: "weather", input: "Is it raining?" };
