import { copyFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { scratchFolder, startProcess } from "../support/cli.ts";

export const API_KEY = "dgy_chaos";
const inRoot = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Bundles the CLI and the app, since most of a start goes on loading modules. */
export async function buildCli(t, bank, model) {
  const folder = await scratchFolder(t);
  const [cli, app] = [join(folder, "cli.mjs"), join(folder, "app.mjs")];
  const options = {
    bundle: true,
    platform: "node",
    format: "esm",
    // These load files of their own at run time.
    external: ["esbuild", "tsx", "level", "dynalite"],
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  };
  const contents = 'import { paymentsApp } from "./payments-app.ts"; export default paymentsApp(process.env);';
  await Promise.all([
    build({ ...options, entryPoints: [inRoot("src/cli/main.ts")], outfile: cli }),
    build({ ...options, stdin: { contents, resolveDir: inRoot("test/chaos") }, outfile: app }),
    copyFile(inRoot("package.json"), join(folder, "package.json")),
    symlink(inRoot("node_modules"), join(folder, "node_modules"), "junction"),
  ]);

  const startCli = (args: string[], url: string) =>
    startProcess(t, process.execPath, [cli, ...args], { DOGGEDLY_URL: url, DOGGEDLY_API_KEY: API_KEY });

  const startDev = async (name: string, args: string[] = []) => {
    const dev = startProcess(
      t,
      process.execPath,
      [cli, "dev", app, "--port", "0", "--data", join(folder, "data"), "--json", ...args],
      {
        DOGGEDLY_API_KEY: API_KEY,
        BANK_URL: bank.url,
        MODEL_URL: model.baseUrl,
        MODEL_KEY: "test",
        PROCESS_NAME: name,
      },
    );
    const { url } = JSON.parse(await dev.printed("stdout", "\n"));
    return { ...dev, name, url };
  };
  return { startCli, startDev };
}

export async function callApi(url: string, method: string, path: string, body?: unknown, headers = {}) {
  const response = await fetch(url + path, {
    method,
    headers: { authorization: `Bearer ${API_KEY}`, "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  return { status: response.status, body: await response.json() };
}
