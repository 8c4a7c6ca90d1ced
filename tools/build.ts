import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { bundle } from "./bundle.ts";

interface PackageInfo {
  readonly name: string;
  readonly version: string;
  readonly license?: string;
  readonly author?: string | { readonly name: string };
}

function licenceOf(folder: string): string {
  const { name, version, license, author }: PackageInfo = JSON.parse(
    readFileSync(join(folder, "package.json"), "utf8"),
  );
  const file = readdirSync(folder).find((candidate) => /^licen[cs]e/i.test(candidate));
  const holder = typeof author === "object" ? author.name : author;
  const text = file
    ? readFileSync(join(folder, file), "utf8").trim()
    : `Copyright ${holder}. The package holds no licence file; its package.json says ${license}.`;
  return `${name} ${version} (${license})\n\n${text}\n`;
}

const MAIN = resolve("src/cli/main.ts");
const COMMANDS = resolve("src/cli/commands/index.ts");

rmSync("dist/parts", { recursive: true, force: true });
const bundled = await bundle(
  {
    input: MAIN,
    resolve: {
      alias: {
        // Ink's packages ask for two versions, and each is slow to load.
        "string-width": resolve("node_modules/string-width/index.js"),
        // The same decoders without 200 kB of East Asian tables, none of which a byte order mark can name.
        "@exodus/bytes/encoding.js": "@exodus/bytes/encoding-lite.js",
      },
    },
    // Yoga would load a whole HTTP client to read the WebAssembly that it carries inline. Nothing else uses `fetch`.
    transform: { define: { fetch: "undefined" } },
  },
  // `--help` loads only the start, and a report does without the screen.
  {
    dir: "dist",
    entryFileNames: "etcdscope.js",
    chunkFileNames: "parts/[name].js",
    codeSplitting: {
      groups: [
        { name: "start", tags: ["$initial"], test: (id) => id !== MAIN },
        // Every command loads all of this, and each further file would cost Node a millisecond.
        { name: "commands", test: (id) => id === COMMANDS },
      ],
    },
  },
);
const folders = new Set(bundled.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const licences = [...folders].sort().map(licenceOf);
writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  ["etcdscope includes these packages.\n", ...licences].join(`\n${"-".repeat(80)}\n\n`),
);
