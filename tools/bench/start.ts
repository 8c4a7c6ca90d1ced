import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import { bundle } from "../bundle.ts";
import { median, millisecondsFor, NODE_BUILD, onScreen, type Result, sideBySide } from "./measure.ts";
import { CACHE } from "./slow-log.ts";

const RUNS = 21;
const ONE_WORD = `import { render, Text } from "ink"; import { createElement } from "react"; render(createElement(Text, null, "hello"));`;

export async function start(): Promise<Result[]> {
  const baseline = [process.execPath, `${CACHE}/one-word.mjs`];
  const source = resolve(CACHE, "one-word-source.js");
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(source, ONE_WORD);
  await bundle({ input: source }, { file: baseline[1], codeSplitting: false });
  const log = `${CACHE}/small.log`;
  writeFileSync(log, gunzipSync(readFileSync("fixtures/faults/k8s-disk-severe/cp1.log.gz")));
  const own = NODE_BUILD.command;
  const compared = (work: string, ms: number, baselineMs: number, most: number): Result => ({
    work,
    figure: `${Math.round(ms)} ms, ${(ms / baselineMs).toFixed(2)}x a one-word Ink program's ${Math.round(baselineMs)} ms`,
    target: `${most}x`,
    isMet: ms <= most * baselineMs,
  });

  const untilShown = (command: readonly string[], text: string): Promise<number> =>
    onScreen(command, (terminal) => millisecondsFor(() => terminal.shows(text)));
  const [word, first, full]: [number[], number[], number[]] = [[], [], []];
  for (let run = 0; run < RUNS; run++) {
    word.push(await untilShown(baseline, "hello"));
    first.push(await untilShown([...own, log], "q quit"));
    full.push(await untilShown([...own, log], "worst keys"));
  }
  const [wordMs = 0, helpMs = 0, reportMs = 0] = sideBySide(
    [baseline, [...own, "--help"], [...own, "report", log]],
    RUNS,
  ).map(({ wallSeconds }) => wallSeconds * 1000);
  return [
    compared("start to first frame", median(first), median(word), 1.5),
    { work: "start to a small log's panes", figure: `${Math.round(median(full))} ms`, target: "", isMet: null },
    compared("--help", helpMs, wordMs, 0.6),
    compared("a small report", reportMs, wordMs, 0.6),
  ];
}
