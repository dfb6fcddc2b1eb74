import { Ajv, type Options, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import type { JsonObject } from "../core/json.ts";
import { describeAjvErrors } from "./problems.ts";

type Dialect = typeof Ajv | typeof Ajv2020;

const OPTIONS: Options = {
  strict: false,
  strictNumbers: true,
  logger: false,
  allErrors: true,
  verbose: true,
  // Otherwise every object would seem to have fields named "constructor" and "toString".
  ownProperties: true,
  // Compiling the meta-schema costs more than most schemas do, so only `checkJsonSchema` pays for it.
  validateSchema: false,
};

const metaValidators = new Map<Dialect, Ajv | Ajv2020>();

export function compileJsonSchema(schema: JsonObject): ValidateFunction {
  // An instance for each schema, so that two tools may use the same `$id`.
  const ajv = new (dialectOf(schema))({ ...OPTIONS, useDefaults: true });
  formats.default(ajv);
  ajv.removeKeyword("id");
  // With `$async` a validator returns a promise, which would read as "valid".
  return ajv.compile({ ...schema, $async: false });
}

export function checkJsonSchema(schema: JsonObject): void {
  const dialect = dialectOf(schema);
  const ajv = metaValidators.get(dialect) ?? new dialect(OPTIONS);
  metaValidators.set(dialect, ajv);
  const { $schema: _chosenAbove, ...body } = schema;
  if (!ajv.validateSchema(body)) throw new Error(describeAjvErrors(ajv.errors?.slice(0, 1) ?? [], body));
}

function dialectOf(schema: JsonObject): Dialect {
  // Left unsaid, 2020-12 reads draft-07 too, but for its way of writing tuples.
  if (schema.$schema === undefined) return JSON.stringify(schema).includes('"items":[') ? Ajv : Ajv2020;
  const uri = String(schema.$schema);
  if (uri.includes("/draft-07/")) return Ajv;
  if (uri.includes("/2020-12/")) return Ajv2020;
  throw new Error("$schema must name draft-07 or 2020-12, or be left out");
}
