import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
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

const { outputs } = await bundle({
  entryPoints: ["src/cli/main.ts"],
  outfile: "dist/etcdscope.js",
  alias: {
    "@alcalzone/ansi-tokenize": "./src/ui/ink-cells.ts",
    // Ink's packages ask for two versions, and each is slow to load.
    "string-width": "./node_modules/string-width/index.js",
  },
  // Yoga would load a whole HTTP client to read the WebAssembly that it carries inline. Nothing else uses `fetch`.
  define: { fetch: "undefined" },
  // V8 checks every regular expression literal before it runs a line, and those with Unicode sets take long to check.
  supported: { "regexp-set-notation": false, "regexp-unicode-property-escapes": false },
});
const bundled = Object.values(outputs).flatMap(({ inputs }) =>
  Object.entries(inputs).filter(([, input]) => input.bytesInOutput > 0),
);
const folders = new Set(bundled.flatMap(([path]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const licences = [...folders].sort().map(licenceOf);
writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  ["etcdscope.js includes these packages.\n", ...licences].join(`\n${"-".repeat(80)}\n\n`),
);
