import type { AgentSummary } from "doggedly/client";
import { createContext } from "preact";
import { useContext } from "preact/hooks";

export type Tool = AgentSummary["tools"][number];

/** Undefined until they are loaded. */
export const AgentsContext = createContext<AgentSummary[] | undefined>(undefined);

/** Undefined too for a tool that this key may not use, though it may decide on its calls. */
export function useTool(agent: string, tool: string): Tool | undefined {
  return useContext(AgentsContext)
    ?.find(({ name }) => name === agent)
    ?.tools.find(({ name }) => name === tool);
}
