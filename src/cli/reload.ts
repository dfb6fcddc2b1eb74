import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "esbuild";
import { reloadApp } from "../app/load-app.ts";
import { repeat } from "../local/repeat.ts";
import type { LocalSystem } from "../local/system.ts";
import { ENV_FILE, readEnvFile } from "./env-file.ts";
import { explain } from "./explain.ts";
import { note, paint, printable } from "./terminal.ts";
import { terminalLog } from "./terminal-log.ts";

const POLL_MS = 300;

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

/** Polls, because esbuild's own watcher would outlive a `kill -9` of this process, and hold its stderr open. */
async function watchImports(path: string, onChange: () => void): Promise<() => Promise<void>> {
  const files = new Set([resolve(path), resolve(ENV_FILE)]);
  let isBroken = !(await addImports(path, files));
  let seen = await versionsOf(files);
  const stopping = new AbortController();
  const watching = repeat(POLL_MS, stopping.signal, async () => {
    const hasChanged = (await versionsOf(files)) !== seen;
    // What mends a broken app may be a file that does not exist yet.
    if (!hasChanged && !isBroken) return;
    isBroken = !(await addImports(path, files));
    if (!hasChanged && isBroken) return;
    seen = await versionsOf(files);
    onChange();
  });
  return () => {
    stopping.abort();
    return watching;
  };
}

/** The bundle is thrown away. False if the app does not build. */
async function addImports(path: string, files: Set<string>): Promise<boolean> {
  const built = await build({
    entryPoints: [resolve(path)],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
    metafile: true,
    logLevel: "silent",
  }).catch(() => undefined);
  for (const input of Object.keys(built?.metafile.inputs ?? {})) files.add(resolve(input));
  return built !== undefined;
}

async function versionsOf(files: ReadonlySet<string>): Promise<string> {
  const stats = await Promise.all([...files].map((file) => stat(file).catch(() => undefined)));
  return stats.map((found) => `${found?.mtimeMs} ${found?.size}`).join();
}
