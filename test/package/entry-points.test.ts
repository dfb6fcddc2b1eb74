import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };

const ENTRY_POINTS = {
  ".": [() => import("doggedly"), "DefinitionError ToolError defineAgent defineApp defineTool scriptedModel"],
  "./cdk": [() => import("doggedly/cdk"), "AgentRuntime FrontDoor"],
  "./client": [() => import("doggedly/client"), "ApiError ConnectionError createClient"],
  "./testing": [() => import("doggedly/testing"), "scriptedModel startTestSystem"],
} as const;

test("no entry point comes or goes unnoticed", () => {
  expect(Object.keys(manifest.exports)).toEqual([...Object.keys(ENTRY_POINTS), "./package.json"]);
});

test.each(Object.entries(ENTRY_POINTS))(
  "no public name of %s comes or goes unnoticed",
  async (_path, [load, names]) => {
    expect(Object.keys(await load()).sort()).toEqual(names.split(" "));
  },
);
