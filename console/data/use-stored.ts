import { useState } from "preact/hooks";

/** State that lasts as long as the tab. */
export function useStored<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const key = `doggedly.${name}`;
  const [value, setValue] = useState<Value>(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? initial);
  function store(next: Value): void {
    sessionStorage.setItem(key, JSON.stringify(next));
    setValue(next);
  }
  return [value, store];
}
