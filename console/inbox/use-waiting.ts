import type { Call, Run } from "doggedly/client";
import { type List, PAGE_SIZE, useList } from "../data/use-list.ts";
import { needsPerson } from "../decisions/decided.ts";
import { useSession } from "../session.ts";

export interface Waiting extends List<Run> {
  calls: { run: Run; call: Call }[];
}

export function useWaiting(isInView: boolean): Waiting {
  const { client } = useSession();
  const list = useList<Run, string>(
    async (cursor, signal) => {
      const page = await client.runs.list({ status: "waiting", limit: PAGE_SIZE, cursor }, { signal });
      return [page.runs, page.cursor];
    },
    [],
    isInView ? 5_000 : 20_000,
  );
  const calls = (list.value?.items ?? []).flatMap((run) =>
    run.calls.filter(needsPerson).map((call) => ({ run, call })),
  );
  return { ...list, calls };
}
