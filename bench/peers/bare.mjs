import { runAgent, serve } from "./agent.mjs";

serve((input) => runAgent(input, { step: (_name, work) => work(), all: (steps) => Promise.all(steps) }));
