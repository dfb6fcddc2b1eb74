import { writeFileSync } from "node:fs";
import { messageOf } from "../src/app/definition-error.ts";
import { loadApp } from "../src/app/load-app.ts";
import { manifestOf } from "./manifest.ts";

// The child process of `readManifest`. It answers on descriptor 3, since the app may print what it likes.

const answer = await loadApp(process.argv[2] ?? "").then(
  (app) => ({ manifest: manifestOf(app) }),
  (error: unknown) => ({ problem: messageOf(error) }),
);
writeFileSync(3, JSON.stringify(answer));
// The app may have opened a connection or started a timer.
process.exit();
