import { spawnSync } from "node:child_process";
import { expect } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { DEFAULT_LEASE_DEADLINE_MS } from "../../src/diagnose/impact.ts";
import { FileParser } from "../../src/parse/file-parser.ts";
import { readSources } from "../../src/playback/read-all.ts";
import { reportJson } from "../../src/report/json.ts";
import { FileSource } from "../../src/sources/files/file-source.ts";
import { localFiles } from "../../src/sources/files/local-files.ts";
import { pathLocator } from "../../src/sources/locate/paths.ts";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { fixture } from "../helpers/files.ts";
import { logOf } from "../helpers/lines.ts";

const WHOLE = { sinceMs: null, untilMs: null };

export function reportOf(state) {
  return reportJson(state, diagnose(state), { ms: DEFAULT_LEASE_DEADLINE_MS, isAssumed: true });
}

export async function stateOfFixture(path) {
  const state = newState(WHOLE);
  const source = new FileSource(localFiles, [await pathLocator(localFiles, fixture(path))], String);
  await readSources([source], (event) => reduce(state, event));
  return state;
}

/** What `report --json` says of a fixture, without starting a process. */
export const reportOnFixture = async (path) => reportOf(await stateOfFixture(path));

function read(state, name, lines) {
  const stream = { key: name, label: name, origin: null, host: null };
  const parser = new FileParser({ name, stream, named: true }, (event) => reduce(state, event));
  const timeOf = (line) => Date.parse(JSON.parse(line).ts);
  const inOrder = lines.flat(2).sort((a, b) => timeOf(a) - timeOf(b));
  parser.write(Buffer.from(logOf(inOrder)));
  parser.end();
}

/** The state after one member's lines, given in any order. */
export function stateAfter(...lines) {
  const state = newState(WHOLE);
  read(state, "etcd.log", lines);
  return state;
}

export const reportOnLines = (...lines) => reportOf(stateAfter(...lines));

/** `logs` has each member's lines under its name. */
export function reportOnLogs(logs) {
  const state = newState(WHOLE);
  for (const [name, lines] of Object.entries(logs)) read(state, name, lines);
  return reportOf(state);
}

/** Each command is valid shell, and nothing is destroyed before a copy has been kept. */
export function expectSoundSteps(steps) {
  const script = steps.flatMap(({ command }) => command ?? []).join("\n");
  expect(spawnSync("sh", ["-n"], { input: script, encoding: "utf8" }).stderr).toBe("");
  for (const { risk } of steps) expect(["read", "change", "destructive"]).toContain(risk);
  const first = steps.findIndex(({ risk }) => risk === "destructive");
  if (first >= 0)
    expect(
      steps
        .slice(0, first)
        .map(({ command }) => command)
        .join(),
    ).toMatch(/snapshot save|cp -a|talosctl .* (?:cp|etcd snapshot) /);
}
