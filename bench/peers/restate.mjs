import { createServer } from "node:http2";
import { createEndpointHandler, RestatePromise, service } from "@restatedev/restate-sdk";
import { runAgent } from "./agent.mjs";

const run = (ctx, input) =>
  runAgent(input, { step: (name, work) => ctx.run(name, work), all: (steps) => RestatePromise.all(steps) });

// Over HTTP/2, so that an invocation stays open across its steps.
createServer(createEndpointHandler({ services: [service({ name: "agent", handlers: { run } })] })).listen(
  Number(process.env.PORT),
  "127.0.0.1",
  () => console.log("ready"),
);
