import { ApiError } from "doggedly/client";
import type { ComponentChildren, VNode } from "preact";
import type { List } from "../data/use-list.ts";
import type { Loaded } from "../data/use-load.ts";
import { useSession } from "../session.ts";

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="card empty">
      <h2>{title}</h2>
      <p class="muted">{children}</p>
    </div>
  );
}

export function Loading(): VNode {
  return <div class="loading" role="status" aria-label="Loading" />;
}

export function ErrorNotice({ error, onRetry }: { error: Error | undefined; onRetry?(): void }): VNode | null {
  const { signOut } = useSession();
  if (!error) return null;
  const isSignedOut = error instanceof ApiError && error.problem.status === 401;
  const remedy = isSignedOut ? signOut : onRetry;
  return (
    <div class="notice bad row spread" role="alert">
      <span>{error.message}</span>
      {remedy && (
        <button type="button" onClick={remedy}>
          {isSignedOut ? "Sign in again" : "Try again"}
        </button>
      )}
    </div>
  );
}

/** What was read before stays in view under an error. */
export function Await<Value>({ loaded, children }: { loaded: Loaded<Value>; children(value: Value): VNode }): VNode {
  return (
    <>
      <ErrorNotice error={loaded.error} onRetry={loaded.reload} />
      {loaded.value === undefined ? !loaded.error && <Loading /> : children(loaded.value)}
    </>
  );
}

export function ShowMore({ list }: { list: List<unknown> }): VNode | null {
  return list.value?.hasMore ? (
    <button type="button" class="more" onClick={list.showMore}>
      Show more
    </button>
  ) : null;
}
