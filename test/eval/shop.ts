import { defineAgent, defineApp, defineTool } from "doggedly";
import { z } from "zod";

function trap(): never {
  process.stderr.write("THE APP'S CODE RAN\n");
  throw new Error("The app's code ran.");
}

const hooks = { execute: trap, check: trap, approval: trap, idempotencyKey: trap };

export function shop(lookUp = "get_order", model = {}, id = "id") {
  const parameters = z.object({
    [id]: z.string().refine(trap),
    cents: z.number().default(100),
    to: z.object({ city: z.string(), zip: z.string() }).optional(),
  });
  const tools = [
    defineTool({ name: lookUp, description: "Looks up an order.", parameters, effect: "read", ...hooks }),
    defineTool({ name: "refund", description: "Pays back.", parameters, effect: "write", scopes: ["pay"], ...hooks }),
  ];
  const agent = defineAgent({
    name: "shop",
    instructions: "Help.",
    model: { protocol: "chat", name: "m", baseUrl: process.env.OPENAI_BASE_URL, ...model },
    tools,
  });
  return defineApp({ agents: [agent], onEvent: trap });
}

export default shop();
