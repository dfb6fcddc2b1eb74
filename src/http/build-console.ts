import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import type { ConsoleAssets } from "./console.ts";

/** Bundles console/ in memory. No deployed function may import this: each would then carry esbuild. */
export function buildConsole(): ConsoleAssets {
  const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
  const extension = extname(import.meta.url);
  // The package ships the console as source, beside dist/.
  const folder = beside(extension === ".ts" ? "../../console" : "../../../console");

  function bundle(entry: string): string {
    const { outputFiles } = buildSync({
      absWorkingDir: folder,
      entryPoints: [`./${entry}`],
      alias: { "doggedly/client": beside(`../client/index${extension}`) },
      tsconfigRaw: {},
      jsx: "automatic",
      jsxImportSource: "preact",
      bundle: true,
      format: "esm",
      target: "es2023",
      minify: true,
      write: false,
    });
    return outputFiles.map((file) => file.text).join("");
  }

  return {
    page: readFileSync(join(folder, "index.html"), "utf8"),
    script: bundle("main.tsx"),
    styles: bundle("styles/index.css"),
    icon: readFileSync(join(folder, "icon.svg"), "utf8"),
  };
}
