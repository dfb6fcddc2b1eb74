export { AgentRuntime } from "./agent-runtime.ts";
export {
  type AgentRuntimeProps,
  type ConsumerOptions,
  type CorsOptions,
  FrontDoor,
  type NetworkOptions,
  type WorkerOptions,
} from "./props.ts";
