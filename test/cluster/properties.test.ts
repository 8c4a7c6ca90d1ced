import fc from "fast-check";
import { expect, test } from "vitest";
import { readFixture } from "../helpers/files.ts";
import { diagnosisOf, gistOf, logsOf } from "./recorded.ts";

const SETTINGS = { seed: 19, numRuns: 150 };
/** By then an election is over, and a peer that is back has been dialled again. */
const SETTLED_MS = 13_000;

/** Real clusters under overlapping faults, at moments when real writes showed what was so. */
const MOMENTS = ["run-1", "run-2", "run-7", "run-13"].flatMap((run) => {
  const logs = logsOf(`overlapping/${run}`);
  return JSON.parse(readFixture(`overlapping/${run}/truth.json`)).phases.flatMap(
    ({ from, to, members, acceptedWrites }) => {
      const states = Object.values(members);
      const spare = states.filter((state) => state === "up").length - Math.floor(states.length / 2) - 1;
      if (spare >= 0 !== acceptedWrites > 0) return [];
      return [Date.parse(from) + SETTLED_MS, Date.parse(to) - 1000].map((atMs) => ({ run, atMs, states, spare, logs }));
    },
  );
});
const moment = fc.nat(MOMENTS.length - 1);

const upTo = (events, atMs) => events.filter((event) => event.atMs <= atMs);
const tick = (atMs) => ({ type: "tick", atMs });

function expectNoFalseCertainty({ states, spare }, { findings, status }, showsDeaths = true) {
  const certain = findings.filter(({ ongoing, confidence }) => ongoing && confidence === "certain");
  if (spare >= 0) expect(certain.filter(({ cause }) => cause === "no-quorum")).toEqual([]);
  for (const { subject, summary } of certain.filter(({ kind }) => kind.isAbsence))
    if (subject?.member) expect(states[Number(/\d/.exec(subject.label)) - 1], summary).not.toBe("up");
  // A frozen member is as quiet as a well one.
  if (showsDeaths && !states.includes("frozen"))
    expect(status.canLose ?? 0, status.summary).toBeLessThanOrEqual(Math.max(0, spare));
}

test("the whole logs give the truth", () => {
  for (const { run, atMs, states, spare, logs } of MOMENTS.filter(({ states }) => !states.includes("frozen"))) {
    const { status } = diagnosisOf([...logs.flatMap((events) => upTo(events, atMs)), tick(atMs)]);
    const told = { isDown: status.state === "down", canLose: status.canLose };
    expect(told, `${run}: ${states}`).toEqual({ isDown: spare < 0, canLose: Math.max(0, spare) });
  }
});

test("cutting the logs' starts gives no claim that is certain and false", () => {
  const keptLines = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 5, maxLength: 5 });
  fc.assert(
    fc.property(moment, keptLines, (place, kept) => {
      const { atMs, logs } = MOMENTS[place];
      const cut = logs.flatMap((events, index) => upTo(events, atMs).slice(-kept[index]));
      // A killed member logs nothing, and a peer's very last lines need not tell of it either.
      const showsDeaths = kept.every((count) => count >= 10);
      expectNoFalseCertainty(MOMENTS[place], diagnosisOf([...cut, tick(atMs)]), showsDeaths);
    }),
    SETTINGS,
  );
});

test("dropping the info lines gives none", () => {
  fc.assert(
    fc.property(moment, fc.subarray([0, 1, 2, 3, 4], { minLength: 1 }), (place, filtered) => {
      const { atMs, logs } = MOMENTS[place];
      const lines = logs.flatMap((events, index) =>
        upTo(events, atMs).filter(({ level }) => level !== "info" || !filtered.includes(index)),
      );
      expectNoFalseCertainty(MOMENTS[place], diagnosisOf([...lines, tick(atMs)]));
    }),
    SETTINGS,
  );
});

function withClockOff({ atMs, logs }, off, offSeconds) {
  const lines = logs.flatMap((events, index) =>
    upTo(events, atMs).map((event) => (index === off ? { ...event, atMs: event.atMs + offSeconds * 1000 } : event)),
  );
  return diagnosisOf([...lines, tick(atMs)]);
}

test("shifting one clock gives none", () => {
  const seconds = fc.oneof(fc.integer({ min: -60, max: 60 }), fc.integer({ min: -7200, max: 7200 }));
  fc.assert(
    fc.property(moment, fc.nat(2), seconds, (place, off, offSeconds) => {
      expectNoFalseCertainty(MOMENTS[place], withClockOff(MOMENTS[place], off, offSeconds));
    }),
    SETTINGS,
  );
});

// No shift here is as long as a recorded freeze: a member that learns of a leader late looks like a clock that is ahead.
test("a clock that is off is corrected, and changes nothing that is said", () => {
  const seconds = fc.constantFrom(-3600, -45, -7, 4, 600);
  fc.assert(
    fc.property(moment, fc.nat(2), seconds, (place, off, offSeconds) => {
      const [told, truly] = [offSeconds, 0].map((by) => withClockOff(MOMENTS[place], off, by));
      expect([told.status.state, told.status.canLose]).toEqual([truly.status.state, truly.status.canLose]);
      const offsetsMs = told.members.map(({ streams }) => streams[0].clock.offsetMs);
      expect(Math.abs(offsetsMs[off] - offSeconds * 1000)).toBeLessThan(1500);
    }),
    SETTINGS,
  );
});

test("the order in which the members' lines arrive changes nothing", () => {
  fc.assert(
    fc.property(moment, fc.infiniteStream(fc.tuple(fc.nat(4), fc.integer({ min: 1, max: 200 }))), (place, turns) => {
      const { atMs, logs } = MOMENTS[place];
      const queues = logs.map((events) => upTo(events, atMs));
      const expected = gistOf(diagnosisOf([...queues.flat(), tick(atMs)]));
      const mixed = [];
      for (const [member, count] of turns.take(300)) mixed.push(...(queues[member]?.splice(0, count) ?? []));
      expect(gistOf(diagnosisOf([...mixed, ...queues.flat(), tick(atMs)]))).toEqual(expected);
    }),
    { ...SETTINGS, numRuns: 60 },
  );
});
