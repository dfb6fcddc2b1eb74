import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Level } from "level";
import type { OnClose } from "./teardown.ts";

export async function makeDataFolder(dataDir: string): Promise<void> {
  try {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw new Error(`Cannot use ${resolve(dataDir)} as the data folder: ${(cause as Error).message}`, { cause });
  }
}

/**
 * Holds the folder until the close. `recover` runs first if the last holder was killed. LevelDB's lock is the operating
 * system's, so unlike a pid file it never outlives its process.
 */
export async function lockDataFolder(dataDir: string, recover: () => Promise<void>, onClose: OnClose): Promise<void> {
  await makeDataFolder(dataDir);
  const lock = new Level(join(dataDir, "lock"));
  try {
    await lock.open();
  } catch (error) {
    const { cause } = error as { cause?: NodeJS.ErrnoException };
    const problem =
      cause?.code === "LEVEL_LOCKED"
        ? "is in use by another process. Stop that one, or choose another folder."
        : `cannot be opened: ${cause?.message}`;
    throw new Error(`The data folder ${resolve(dataDir)} ${problem}`, { cause: error });
  }
  onClose(() => lock.close());
  if (await lock.has("held")) await recover();
  await lock.put("held", "yes");
  onClose(() => lock.del("held"));
}
