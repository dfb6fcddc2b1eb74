import type { App, Log } from "../app/types.ts";
import type { startLocalSystem } from "../local/index.ts";

type SystemOptions = Omit<Parameters<typeof startLocalSystem>[0], "app"> & { log: Log };

export interface HostedApp {
  app: App;
  system: Awaited<ReturnType<typeof startLocalSystem>>;
}

/** Loads an app file and starts a whole system for it in this process. */
export async function hostApp(path: string, options: SystemOptions): Promise<HostedApp> {
  // Imported late, so that `--help` and the commands that only talk to a server start quickly.
  const { loadApp } = await import("../app/load-app.ts");
  const app = await loadApp(path);
  const local = await import("../local/index.ts");
  // Tools share this process with the queues and the table, which must outlive a promise that one forgot.
  process.on("unhandledRejection", (error: unknown) => {
    options.log.error("A promise was rejected and nothing handled it. Is an await missing in a tool?", { error });
  });
  return { app, system: await local.startLocalSystem({ ...options, app }) };
}
