declare module "dynalite" {
  import type { Server } from "node:http";

  export default function dynalite(options: { path?: string; createTableMs?: number }): Server;
}

declare module "dynalite/db/index.js" {
  const db: {
    getIndexActions(
      indexes: unknown,
      previous: null,
      item: unknown,
      table: unknown,
    ): { puts: { index: string; key: string; item: unknown }[] };
  };
  export default db;
}
