import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, it } from "vitest";

const directory = process.env.DOGGEDLY_TEST_DATA || fileURLToPath(new URL("../../../shared/data", import.meta.url));

/** A suite over recorded traffic, which is under other licences and so is kept outside the repository. */
export function describeWithData(title: string, name: string, suite: (path: string) => void): void {
  const path = join(directory, name);
  describe(title, () => {
    if (existsSync(path)) return suite(path);
    const absence = `${path} is absent. Set DOGGEDLY_TEST_DATA to the directory that holds ${name}.`;
    it("has its data", (context) => {
      if (process.env.DOGGEDLY_REQUIRE_DATA === "1") throw new Error(absence);
      process.stderr.write(`Skipped "${title}": ${absence}\n`);
      context.skip(absence);
    });
  });
}
