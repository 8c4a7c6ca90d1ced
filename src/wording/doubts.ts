import { sumBy } from "es-toolkit";
import type { Doubt } from "../diagnose/calm.ts";
import type { OtherMessage } from "../diagnose/members/other-messages.ts";
import { blockInWords } from "../diagnose/run-stage.ts";
import { withoutProtobuf } from "../text/digest.ts";
import { formatClock, NO_TIME, plural } from "../text/format.ts";
import { gapInWords } from "./input-notes.ts";

export const DO_NOT_TELL = "these lines do not tell whether etcd is all right";
const MAX_TOLD = 3;

function messageInWords({ member, level, message, error, meaning, count, lastMs }: OtherMessage): string {
  const what = level === "warn" ? "warning" : level === "error" ? "error" : `${level} line`;
  const times = count > 1 ? ` ${count} times` : "";
  const when = lastMs === NO_TIME ? "" : `${count > 1 ? ", last" : ""} at ${formatClock(lastMs)}`;
  const words = withoutProtobuf(error ? `${message}: ${error}` : message);
  return `${member.label} logged the ${what} "${words}"${times}${when}.${meaning ? ` ${meaning}` : ""}`;
}

export function doubtInWords(doubt: Doubt): string {
  switch (doubt.kind) {
    case "unexplained":
      return messageInWords(doubt.message);
    case "starting": {
      const run = doubt.member.runs.at(-1);
      return `At its last line ${doubt.member.label} was still starting${run?.blocked ? `: ${blockInWords(run)}` : ""}.`;
    }
    case "leaderless":
      return `At its last line ${doubt.member.label} had no leader.`;
    case "too-brief":
      return `The log of ${doubt.member.label} covers less than a minute, and does not show it at work.`;
    case "complaint": {
      const who = {
        client: "a client of it",
        bitnami: "its start script",
        supervisor: "the program that runs it",
        talos: "Talos",
      };
      return `After etcd's last line, ${who[doubt.complaint.from]} logged "${doubt.complaint.text}".`;
    }
    case "gap":
      return gapInWords(doubt.gap);
    case "damaged":
      return `The log is damaged: ${plural(doubt.lines, "line")} of etcd's could not be read whole, so trouble may be missed.`;
    case "nothing-counted":
      return "The log ends before --since, so none of its lines was counted.";
  }
}

/** The gravest message is quoted, and the others are counted. */
export function doubtSentences(doubts: readonly Doubt[]): string[] {
  const [gravest, ...lesser] = doubts.flatMap((doubt) => (doubt.kind === "unexplained" ? doubt.message : []));
  const told = doubts.filter((doubt) => doubt.kind !== "unexplained" || doubt.message === gravest);
  // Whatever else is said, the reader must know that some of the input is missing.
  const missing = told.slice(MAX_TOLD).findLast(({ kind }) => kind === "damaged" || kind === "gap");
  const count = sumBy(lesser, (message) => message.count);
  return [
    ...[...told.slice(0, MAX_TOLD), ...(missing ? [missing] : [])].map(doubtInWords),
    ...(count > 0 ? [`Nothing explains ${plural(count, "other warning")} either.`] : []),
  ];
}
