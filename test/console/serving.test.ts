import { expect, test } from "vitest";
import { defineAgent, defineApp, scriptedModel } from "../../src/index.ts";
import { startTestSystem } from "../support/system.ts";

test("the console and all that it loads need no key, and come under a policy with no loophole", async (t) => {
  const agent = defineAgent({ name: "clerk", instructions: "Greet.", model: scriptedModel(() => "Hello."), tools: [] });
  const system = await startTestSystem(defineApp({ agents: [agent] }));
  t.onTestFinished(() => system.close());

  const page = await (await fetch(system.url)).text();
  const links = [...page.matchAll(/(?:src|href)="(.*?)"/g)].map(([, link]) => link);
  const types = [];
  for (const link of ["", ...links]) {
    const { status, headers, body } = await system.request("GET", `/${link}`, undefined, { authorization: undefined });
    expect([status, body.length > 100]).toEqual([200, true]);
    expect(headers.get("x-content-type-options")).toBe("nosniff");
    expect(headers.get("content-security-policy")).toMatch(
      /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|\*|https?:|data:/);
    types.push(headers.get("content-type").split(";")[0]);
  }
  expect(types).toEqual(["text/html", "image/svg+xml", "text/css", "text/javascript"]);
});
