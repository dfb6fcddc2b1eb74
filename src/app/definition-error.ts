import { brand, hasBrand } from "./brand.ts";

/** A mistake in an app file. The message says all that its author needs, so it is shown without a stack. */
export class DefinitionError extends Error {
  override readonly name: string = "DefinitionError";

  constructor(message: string, options?: ErrorOptions) {
    super(message, options);
    brand("definition-error", this);
  }
}

export function isDefinitionError(value: unknown): value is DefinitionError {
  return hasBrand("definition-error", value);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
