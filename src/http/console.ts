import type { Hono } from "hono";

export interface ConsoleAssets {
  page: string;
  script: string;
  styles: string;
  icon: string;
}

export type LoadConsole = () => ConsoleAssets | Promise<ConsoleAssets>;

const FILES: [path: string, asset: keyof ConsoleAssets, type: string][] = [
  ["/", "page", "text/html"],
  ["/console.js", "script", "text/javascript"],
  ["/console.css", "styles", "text/css"],
  ["/console.svg", "icon", "image/svg+xml"],
];

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With these two the browser refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
};

/** The files need no key, as they hold no data. They are loaded at the first request for one. */
export function serveConsole(api: Hono, load: LoadConsole): void {
  let assets: ConsoleAssets | undefined;
  for (const [path, asset, type] of FILES) {
    api.get(path, async () => {
      assets ??= await load();
      return new Response(assets[asset], { headers: { ...HEADERS, "content-type": `${type}; charset=utf-8` } });
    });
  }
}
