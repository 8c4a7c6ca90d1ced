/** Joins the bundle to Bun's runtime, once for each architecture. */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { dependencies } from "./package.json";

const HERE = "tools/binary";
const RUNTIMES = { x64: "@oven/bun-linux-x64", arm64: "@oven/bun-linux-aarch64" } as const;
type Architecture = keyof typeof RUNTIMES;
const ARCHITECTURES = Object.keys(RUNTIMES) as Architecture[];

const folderOf = (architecture: Architecture): string => resolve(HERE, "node_modules", RUNTIMES[architecture]);

function isInstalled(architecture: Architecture): boolean {
  const manifest = `${folderOf(architecture)}/package.json`;
  return (
    existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).version === dependencies[RUNTIMES[architecture]]
  );
}

const host = ARCHITECTURES.find((architecture) => architecture === process.arch);
if (process.platform !== "linux" || !host) {
  console.error("build:binary runs on Linux, x64 or arm64; a container will do");
  process.exit(2);
}
// npm refuses a package for another architecture unless it is forced.
if (!ARCHITECTURES.every(isInstalled))
  execFileSync("npm", ["ci", "--force", "--ignore-scripts", "--no-audit", "--loglevel=error"], {
    cwd: HERE,
    stdio: "inherit",
  });

const sums = ARCHITECTURES.map((architecture) => {
  const name = `etcdscope-linux-${architecture}`;
  const options = [
    "--compile",
    `--target=bun-linux-${architecture}`,
    `--compile-executable-path=${folderOf(architecture)}/bin/bun`,
    // It is run as root, from any folder, and must not take settings or code from files that lie there.
    "--no-compile-autoload-dotenv",
    "--no-compile-autoload-bunfig",
    "--compile-exec-argv=--smol",
    `--outfile=dist/${name}`,
  ];
  execFileSync(`${folderOf(host)}/bin/bun`, ["build", "dist/etcdscope.js", ...options], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  return `${createHash("sha256")
    .update(readFileSync(`dist/${name}`))
    .digest("hex")}  ${name}\n`;
});
writeFileSync("dist/SHA256SUMS", sums.join(""));
process.stdout.write(sums.join(""));
