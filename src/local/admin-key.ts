import { randomBytes } from "node:crypto";
import { link, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { newToken } from "../aws/tokens.ts";
import { makeDataFolder } from "./data-folder.ts";

/** A new key, or the one that an earlier start left in the data folder. */
export async function localAdminKey(dataDir: string | undefined): Promise<string> {
  const fresh = `dgy_${randomBytes(24).toString("hex")}`;
  if (dataDir === undefined) return fresh;

  await makeDataFolder(dataDir);
  const path = join(dataDir, "admin-key");
  const draft = `${path}.${newToken()}`;
  await writeFile(draft, `${fresh}\n`, { mode: 0o600 });
  try {
    // A link appears whole or not at all, and of two processes that start together only one makes it.
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    await rm(draft);
  }
  const key = (await readFile(path, "utf8")).trim();
  if (key === "") throw new Error(`${path} is empty. Delete it to get a new admin key.`);
  return key;
}
