import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

export interface Refund {
  refundId: string;
  orderId: string;
  cents: number;
}

/** Stands in for a payment provider. It holds one refund an order. */
export interface Ledger {
  /** Adds the refund unless its order has one, and returns the one that stands. */
  add(refund: Refund): Promise<Refund>;
  find(orderId: string): Promise<Refund | undefined>;
}

/** One file a refund, so it outlives a restart. It serves one machine: Lambda functions share no disk. */
export function fileLedger(directory: string): Ledger {
  const pathOf = (orderId: string): string => join(directory, `${encodeURIComponent(orderId)}.json`);
  const read = async (orderId: string): Promise<Refund> => JSON.parse(await readFile(pathOf(orderId), "utf8"));
  return {
    async add(refund: Refund): Promise<Refund> {
      await mkdir(directory, { recursive: true });
      const draft = join(directory, `${randomUUID()}.draft`);
      await writeFile(draft, JSON.stringify(refund));
      // A link appears whole or not at all, and never replaces a file.
      await link(draft, pathOf(refund.orderId)).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== "EEXIST") throw error;
      });
      await rm(draft);
      return read(refund.orderId);
    },
    async find(orderId: string): Promise<Refund | undefined> {
      return existsSync(pathOf(orderId)) ? read(orderId) : undefined;
    },
  };
}
