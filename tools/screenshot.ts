/**
 * Runs the built program in a terminal and saves its screen as SVG. With no arguments it makes the README's picture.
 *
 *   npm run screenshot -- --out x.svg --size 80x24 --theme light --after "playing" --keys n -- replay etcd.log
 */
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { screenSvg, THEMES } from "./screen-svg.ts";
import { commandLine, VirtualTerminal } from "./virtual-terminal.ts";

const KEY_PAUSE_MS = 400;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    out: { type: "string", default: "docs/screen.svg" },
    size: { type: "string", default: "132x42" },
    theme: { type: "string", default: "dark" },
    after: { type: "string", default: "raft" },
    keys: { type: "string" },
  },
});
const isReadme = positionals.length === 0;
const [columns, rows] = values.size.split("x").map(Number);
const terminal = new VirtualTerminal(
  commandLine([process.execPath, "bin/etcdscope.js", ...(isReadme ? ["demo"] : positionals)]),
  { columns, rows },
);
try {
  await terminal.shows(values.after);
  for (const key of values.keys ?? (isReadme ? "nn" : "")) {
    terminal.type(key);
    await sleep(KEY_PAUSE_MS);
  }
  // The jump to the incident has ended, and its notice has given way to the keys.
  if (isReadme) await terminal.shows(/paused[\s\S]*space play/);
  await sleep(KEY_PAUSE_MS);
  writeFileSync(values.out, screenSvg(terminal.emulator, values.theme === "light" ? THEMES.light : THEMES.dark));
  console.log(terminal.text);
} finally {
  await terminal.close();
}
