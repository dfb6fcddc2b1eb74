import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import OpenAI from "openai";

const model = new OpenAI({ baseURL: process.env.MODEL_URL, apiKey: "stub", maxRetries: 0 });

const parameters = { type: "object", properties: { bytes: { type: "integer" } } };
const tools = ["read", "write"].map((name) => ({
  type: "function",
  function: { name, description: name, parameters },
}));

async function execute({ name, arguments: text }) {
  if (name === "read") return "x".repeat(JSON.parse(text).bytes);
  return (await fetch(`${process.env.MODEL_URL}/bank`, { method: "POST" })).text();
}

/** The loop that every peer runs. `step` makes a piece of work durable, and `all` joins steps that run together. */
export async function runAgent(input, { step, all }) {
  const messages = [{ role: "user", content: input }];
  for (;;) {
    const reply = await step("model", async () => {
      const { choices } = await model.chat.completions.create({ model: "stub", messages, tools });
      return choices[0].message;
    });
    if (!reply.tool_calls) return reply.content;
    const results = await all(reply.tool_calls.map((call) => step("tool", () => execute(call.function))));
    messages.push(
      reply,
      ...results.map((content, at) => ({ role: "tool", tool_call_id: reply.tool_calls[at].id, content })),
    );
  }
}

export function serve(run) {
  createServer(async (request, response) => response.end(JSON.stringify(await run(await json(request))))).listen(
    Number(process.env.PORT),
    "127.0.0.1",
    () => console.log("ready"),
  );
}
