import { dirname, join } from "node:path";
import { AssetHashType, DockerImage } from "aws-cdk-lib";
import { Code } from "aws-cdk-lib/aws-lambda";
import { buildSync } from "esbuild";
import { ownModule } from "./own-module.ts";

export const HANDLER = "index.handler";

/** CommonJS code in an ES module, such as the AWS SDK, fails at its first `require` without this. */
const REQUIRE = 'const require = (await import("node:module")).createRequire(import.meta.url);';

/** Through CDK's own hook, which builds equal entries once, and skips the work for commands such as `cdk destroy`. */
export function bundledCode(source: string): Code {
  const directory = dirname(ownModule("functions/api"));
  return Code.fromAsset(directory, {
    assetHashType: AssetHashType.OUTPUT,
    bundling: {
      // Never run, as the local step succeeds or throws. The command tells entries apart in CDK's cache.
      image: DockerImage.fromRegistry("scratch"),
      command: [source],
      local: {
        tryBundle(outputDirectory: string): boolean {
          buildSync({
            stdin: { contents: source, resolveDir: directory },
            outfile: join(outputDirectory, "index.mjs"),
            bundle: true,
            platform: "node",
            target: "node24",
            format: "esm",
            banner: { js: REQUIRE },
            define: { __dirname: "import.meta.dirname", __filename: "import.meta.filename" },
            minify: true,
            // Both keep a stack trace readable.
            keepNames: true,
            lineLimit: 200,
            logLevel: "warning",
          });
          return true;
        },
      },
    },
  });
}
