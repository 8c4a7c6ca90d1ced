import { readdirSync } from "node:fs";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { FileParser } from "../../src/parse/file-parser.ts";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { fixture, readFixture } from "../helpers/files.ts";

/** The events of each member's log in a recorded fault. */
export function logsOf(folder) {
  return readdirSync(fixture(folder))
    .filter((name) => name.includes(".log"))
    .map((name) => {
      const events = [];
      const stream = { key: name, label: name.split(".")[0], origin: null, host: null };
      const parser = new FileParser(
        { name, stream, named: true },
        (event) => event.type === "line" && events.push(event),
      );
      parser.write(Buffer.from(readFixture(`${folder}/${name}`)));
      parser.end();
      return events;
    });
}

export function stateAfterEvents(events, untilMs = null) {
  const state = newState({ sinceMs: null, untilMs });
  for (const event of events) reduce(state, event);
  return state;
}

export const diagnosisOf = (events, untilMs = null) => diagnose(stateAfterEvents(events, untilMs));

/** What a user would read of a diagnosis. */
export function gistOf({ status, findings }) {
  const { state, summary, voters, votersUp, canLose } = status;
  return {
    status: { state, summary, voters, votersUp, canLose },
    findings: findings.map(({ cause, severity, ongoing, summary, effects }) => ({
      cause,
      severity,
      ongoing,
      summary,
      effects,
    })),
  };
}
