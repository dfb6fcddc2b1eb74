import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";

it("infers argument types, so that the compiler rejects the wrong uses and only those", () => {
  const cwd = join(import.meta.dirname, "fixtures");
  const tsc = join(cwd, "../../../node_modules/typescript/bin/tsc");
  const { stdout } = spawnSync(process.execPath, [tsc, "--pretty", "false"], { cwd, encoding: "utf8" });
  const expected = readFileSync(join(cwd, "inference.ts"), "utf8")
    .split("\n")
    .flatMap(
      (line, index) => line.match(/(?<=fails: )TS\d+/)?.map((code) => `inference.ts:${index + 1} ${code}`) ?? [],
    );
  const reported = [...stdout.matchAll(/^(.+)\((\d+),\d+\): error (TS\d+)/gm)];
  expect(
    reported.map(([, file, line, code]) => `${file}:${line} ${code}`),
    stdout,
  ).toEqual(expected);
  expect(expected).toHaveLength(5);
});
