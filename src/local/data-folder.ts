import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Level } from "level";

export async function makeDataFolder(dataDir: string): Promise<void> {
  try {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw new Error(`Cannot use ${resolve(dataDir)} as the data folder: ${(cause as Error).message}`, { cause });
  }
}

export interface FolderLock {
  /** The last holder was killed before it could release the lock. */
  abandoned: boolean;
  release(): Promise<void>;
}

/** LevelDB's lock is the operating system's, so unlike a pid file it never outlives its process. */
export async function lockDataFolder(dataDir: string): Promise<FolderLock> {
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
  const abandoned = await lock.has("held");
  await lock.put("held", "yes");
  return {
    abandoned,
    async release(): Promise<void> {
      await lock.del("held");
      await lock.close();
    },
  };
}
