import { extname } from "node:path";
import { fileURLToPath } from "node:url";

const EXTENSION = extname(fileURLToPath(import.meta.url));

/** False in the built package. */
export const RUNS_FROM_SOURCE: boolean = EXTENSION === ".ts";

/** The file of one of this package's modules, named from the package's root and without an extension. */
export function ownModule(name: string): string {
  return fileURLToPath(new URL(`../${name}${EXTENSION}`, import.meta.url));
}
