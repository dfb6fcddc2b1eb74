import { useEffect, useRef, useState } from "preact/hooks";

export interface Loaded<Value> {
  /** The last that was read, also after a later read failed. */
  value?: Value;
  error?: Error;
  reload(): void;
}

/** Reads when `inputs` change, and again `everyMs` after each read while the tab is in view. */
export function useLoad<Value>(
  read: (signal: AbortSignal) => Promise<Value>,
  inputs: unknown[],
  everyMs?: number,
): Loaded<Value> {
  const [state, setState] = useState<{ value?: Value; error?: Error }>({});
  const reload = useRef(() => {});

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let timer: number | undefined;
    let isReading = false;
    let isStale = false;

    // One read at a time, so that an older answer never replaces a newer one.
    async function refresh(): Promise<void> {
      isStale = true;
      if (isReading) return;
      isReading = true;
      clearTimeout(timer);
      while (isStale) {
        isStale = false;
        const outcome = await read(signal).then(
          (value) => ({ value, error: undefined }),
          (error: Error) => ({ error }),
        );
        if (signal.aborted) return;
        setState((before) => ({ ...before, ...outcome }));
      }
      isReading = false;
      if (everyMs) timer = setTimeout(refreshIfSeen, everyMs);
    }

    function refreshIfSeen(): void {
      if (!document.hidden) void refresh();
    }

    reload.current = refresh;
    void refresh();
    if (everyMs) document.addEventListener("visibilitychange", refreshIfSeen, { signal });
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [...inputs, everyMs]);

  return { ...state, reload: () => reload.current() };
}
