import { useRef, useState } from "preact/hooks";

interface Action {
  /** Does nothing while earlier work is under way, so a double click acts once. */
  act(work: () => Promise<unknown>): void;
  isBusy: boolean;
  error: Error | undefined;
}

export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  const isUnderWay = useRef(false);

  function finish(error?: Error): void {
    isUnderWay.current = false;
    setState({ isBusy: false, error });
  }

  function act(work: () => Promise<unknown>): void {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setState({ isBusy: true });
    work().then(() => finish(), finish);
  }

  return { act, isBusy: state.isBusy, error: state.error };
}
