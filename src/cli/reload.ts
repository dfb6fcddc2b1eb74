import { resolve } from "node:path";
import { context, type Plugin } from "esbuild";
import { reloadApp } from "../app/load-app.ts";
import type { LocalSystem } from "../local/system.ts";
import { ENV_FILE, readEnvFile } from "./env-file.ts";
import { explain } from "./explain.ts";
import { note, paint, printable } from "./terminal.ts";
import { terminalLog } from "./terminal-log.ts";

export interface Reloader {
  /** Changes since the watch began are not lost. */
  deployTo(system: LocalSystem): void;
  stop(): Promise<void>;
}

/** Watches an app file, the local files that it imports and `.env`. */
export async function watchApp(path: string): Promise<Reloader> {
  let deployTo: Reloader["deployTo"] = () => {};
  // A chain, so that reloads happen one at a time and in order.
  let latest = new Promise<LocalSystem>((resolve) => {
    deployTo = resolve;
  });
  const stop = await watchImports(path, () => {
    latest = latest.then((system) => reload(path, system).then(() => system));
  });
  return { deployTo, stop };
}

async function reload(path: string, system: LocalSystem): Promise<void> {
  try {
    readEnvFile();
    const app = await reloadApp(path);
    await system.deploy(app);
    terminalLog.info("Reloaded.", { agents: app.agents.map((agent) => agent.name).join(",") });
  } catch (error) {
    note(`${paint("red", "error:")} ${printable(explain(error))}\nThe last good app is still being served.`);
  }
}

/** The bundle is thrown away. esbuild knows what it would read, even a file that is imported before it exists. */
async function watchImports(path: string, onChange: () => void): Promise<() => Promise<void>> {
  let onBuilt = (): void => {};
  const firstBuild = new Promise<void>((resolve) => {
    onBuilt = resolve;
  });
  const plugin: Plugin = {
    name: "reload",
    setup(build): void {
      build.onResolve({ filter: /./ }, ({ kind }) =>
        kind === "entry-point" ? { watchFiles: [resolve(ENV_FILE)] } : undefined,
      );
      build.onEnd(() => onBuilt());
    },
  };
  const watcher = await context({
    entryPoints: [resolve(path)],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
    logLevel: "silent",
    plugins: [plugin],
  });
  await watcher.watch();
  await firstBuild;
  onBuilt = onChange;
  return () => watcher.dispose();
}
