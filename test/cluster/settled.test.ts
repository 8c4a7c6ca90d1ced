import { expect, test } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { FileParser } from "../../src/parse/file-parser.ts";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { longHistory, slowReadLine } from "../../tools/bench/long-history.ts";
import { START_MS } from "../helpers/lines.ts";
import { gistOf } from "./recorded.ts";

function watching() {
  const state = newState();
  const parsers = [1, 2, 3].map((place) => {
    const stream = { key: `cp${place}`, label: `cp${place}`, origin: null, host: null };
    return new FileParser({ name: stream.key, stream, named: true }, (event) => reduce(state, event));
  });
  const write = (member, text) => {
    parsers[member].write(Buffer.from(`${text}\n`));
    parsers[member].rest(true);
  };
  return { state, write };
}

const conditionsOf = ({ history }) =>
  history.members.map(({ spans }) =>
    spans.map(({ condition }) => condition).filter((one, at, all) => one !== all[at - 1]),
  );

/** A copy of the state has no memo, and so is diagnosed afresh. */
function expectAsFresh(state) {
  const [kept, fresh] = [diagnose(state), diagnose(structuredClone(state))];
  expect(gistOf(kept)).toEqual(gistOf(fresh));
  expect(conditionsOf(kept)).toEqual(conditionsOf(fresh));
  for (const { subject } of kept.findings) if (subject?.member) expect(kept.members).toContain(subject.member);
  return kept;
}

test("a diagnosis that keeps the settled past equals a fresh one, line after line", () => {
  const { state, write } = watching();
  const lines = longHistory(60, START_MS);
  const reused = new Set();
  let before = null;
  for (const [index, { member, atMs, text }] of lines.entries()) {
    write(member, text);
    if (index < lines.length * 0.6 || index % 5 !== 0) continue;
    reduce(state, { type: "tick", atMs: atMs + 300 });
    const [oldest] = expectAsFresh(state).findings;
    reused.add(oldest === before);
    before = oldest;
  }
  expect(reused).toEqual(new Set([true, false]));
});

test("evidence that comes late changes the settled past", () => {
  const { state, write } = watching();
  for (const { member, text } of longHistory(60, START_MS)) write(member, text);
  const { findings } = [1, 2, 3].map(() => diagnose(state)).at(-1);
  write(0, slowReadLine(START_MS - 3 * 3600_000, 9000, "late"));
  expect(expectAsFresh(state).findings).toHaveLength(findings.length + 1);
});
