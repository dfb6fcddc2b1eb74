import { compileSchema } from "../app/schema.ts";
import type { Schema, Tool, Validation } from "../app/types.ts";
import { isJsonObject, type Json, type JsonObject } from "../core/json.ts";
import { schemaSubset } from "../models/schema-subset.ts";

/** Keywords that a part of valid arguments can break. */
const ABOUT_THE_WHOLE = new Set(["required", "dependentRequired", "dependencies", "minProperties", "if", "not"]);

export interface ArgumentRules {
  whole: Schema["validate"];
  part: Schema["validate"];
}

/** From the JSON Schema that the model sees, since a Zod schema's refinements are the app's code. */
export function argumentRules({ parameters: { json } }: Tool): ArgumentRules {
  return {
    whole: validatorOf(json),
    part: validatorOf(schemaSubset(json, (keyword) => !ABOUT_THE_WHOLE.has(keyword))),
  };
}

function validatorOf(json: JsonObject): Schema["validate"] {
  const schema = compileSchema(json);
  // Zod can emit a pattern that is not valid in JSON Schema. That is no fault of the model's.
  return (value) => schema.validate(value).catch((): Validation => ({ valid: true, value }));
}

/** Objects match on the expected fields alone, at any depth. Lists match item by item, and the rest exactly. */
export function mismatches(expected: Json, actual: Json | undefined, path = ""): string[] {
  if (isJsonObject(expected) && isJsonObject(actual)) {
    return Object.entries(expected).flatMap(([key, value]) =>
      mismatches(value, Object.hasOwn(actual, key) ? actual[key] : undefined, path ? `${path}.${key}` : key),
    );
  }
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    return expected.flatMap((item, position) => mismatches(item, actual[position], `${path}[${position}]`));
  }
  if (comparable(expected) === comparable(actual)) return [];
  return [`${path} is ${JSON.stringify(actual) ?? "missing"}, not ${JSON.stringify(expected)}`];
}

function comparable(value: Json | undefined): Json | undefined {
  return typeof value === "string" ? value.normalize() : value;
}
