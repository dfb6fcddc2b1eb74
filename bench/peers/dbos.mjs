import { DBOS } from "@dbos-inc/dbos-sdk";
import { runAgent, serve } from "./agent.mjs";

const agent = DBOS.registerWorkflow(
  (input) =>
    runAgent(input, {
      step: (name, work) => DBOS.runStep(work, { name }),
      all: async (steps) => (await Promise.allSettled(steps)).map(({ value }) => value),
    }),
  { name: "agent" },
);

// Its admin server would listen on every interface.
DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: process.env.DATABASE_URL,
  runAdminServer: false,
  enableOTLP: false,
});
await DBOS.launch();
serve((input) => agent(input));
