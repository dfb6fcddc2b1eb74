import { expect, it } from "vitest";
import { z } from "zod";
import { compileSchema } from "../../src/app/schema.ts";

const problem = async (schema, value) => (await compileSchema(schema).validate(value)).problem;
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });

it("names each field and what was expected, without coercing or quoting a value", async () => {
  const schema = object(
    {
      unit: { enum: ["c", "f"] },
      to: { type: "string", format: "email" },
      lines: { items: object({ cents: { type: "integer" } }) },
    },
    { required: ["constructor"], additionalProperties: false },
  );
  expect(
    (await problem(schema, { unit: "hunter2", to: "hunter2", lines: [{ cents: "12" }], extra: 1 })).split("; "),
  ).toEqual([
    "constructor is required but missing",
    "extra is an unexpected field (the fields are unit, to, lines)",
    'unit must be one of "c", "f"',
    'to must match format "email"',
    "lines[0].cents must be integer, got string",
  ]);
});

it("applies defaults to a copy", async () => {
  const given = {};
  for (const schema of [object({ n: { default: 1 } }), z.object({ n: z.number().default(1) })]) {
    expect(await compileSchema(schema).validate(given)).toEqual({ valid: true, value: { n: 1 } });
  }
  expect(given).toEqual({});
});

it.each([
  { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "string" }] },
  { $schema: "https://json-schema.org/draft/2020-12/schema", prefixItems: [{ type: "string" }] },
  { items: [{ type: "string" }] },
  { prefixItems: [{ type: "string" }] },
  { $id: "same", "x-note": 1, items: { type: "string", format: "sku" } },
  { $id: "same", $async: true, id: "old", items: { type: "string" } },
])("reads %j", async (schema) => {
  compileSchema(schema).check();
  expect(await problem(schema, [1])).toBe("[0] must be string, got number");
  expect(await problem(schema, ["a"])).toBeUndefined();
});

it("lets no field in through __proto__", async () => {
  const { value } = await compileSchema(object({})).validate(JSON.parse('{"__proto__":{"admin":true}}'));
  expect(Object.assign({}, value).admin).toBeUndefined();
});

it("bounds the problems, the depth and the numbers", async () => {
  expect(await problem({ items: { type: "string" } }, Array(5000).fill(0))).toMatch(/^.{100,500}and 4990 more$/);
  expect(await problem({}, JSON.parse("[".repeat(50_000) + "]".repeat(50_000)))).toContain("100 levels");
  expect(await problem({ type: "number" }, JSON.parse("1e999"))).toContain("must be number");
});

it("shows a model the input side of a Zod schema, and reports its paths", async () => {
  const schema = z.object({ ids: z.array(z.string().transform((text) => new URL(text))), n: z.number().default(1) });
  expect(compileSchema(schema).json.required).toEqual(["ids"]);
  expect(await problem(schema, { ids: [7] })).toMatch(/^ids\[0\]: .*expected string/);
  expect(
    await problem(
      z.string().refine(() => false, 'got "hunter2"'),
      "hunter2",
    ),
  ).toBe("the value: got a string");
});
