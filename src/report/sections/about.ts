import { partition, sumBy, uniqBy } from "es-toolkit";
import type { Interval } from "../../cluster/spans.ts";
import type { Diagnosis } from "../../diagnose/diagnose.ts";
import { otherMessagesOf } from "../../diagnose/members/other-messages.ts";
import type { State } from "../../store/state.ts";
import { withoutProtobuf } from "../../text/digest.ts";
import { formatDateTime, NO_TIME, plural } from "../../text/format.ts";
import { thresholdOf } from "../../wording/incidents.ts";
import { inputNotes } from "../../wording/input-notes.ts";
import { firstOf } from "../document.ts";
import { period, spanOf, timeWithin } from "./when.ts";

const MAX_MESSAGES = 15;
/** A harmless warning that comes this often is one that the reader has noticed, and wants to be rid of. */
const NOISY_COUNT = 50;
const MAX_NOISY = 2;

/** The warnings that no incident accounts for. */
export function otherMessageLines(
  diagnosis: Pick<Diagnosis, "members" | "findings">,
  whole: Interval,
  limit = MAX_MESSAGES,
): string[] {
  const [routine, others] = partition(otherMessagesOf(diagnosis), ({ isRoutine }) => isRoutine);
  const lines = others.map(({ member, level, message, meaning, count, lastMs }) => {
    const where = diagnosis.members.length > 1 ? ` on ${member.label}` : "";
    const when = lastMs > NO_TIME ? `, ${count > 1 ? "last " : ""}at ${timeWithin(whole, lastMs)}` : "";
    return `${level}${count > 1 ? ` x${count}` : ""}${where}${when}: "${withoutProtobuf(message)}"${meaning ? ` ${meaning}` : ""}`;
  });
  const noisy = uniqBy(
    routine.filter(({ count, meaning }) => count >= NOISY_COUNT && meaning),
    ({ meaning }) => meaning,
  );
  const count = sumBy(routine, (message) => message.count);
  return [
    ...firstOf(lines, limit),
    ...(count > 0 ? [`${plural(count, "routine warning")}, such as a healthy etcd logs; --json lists them.`] : []),
    ...noisy
      .slice(0, MAX_NOISY)
      .map(
        ({ message, meaning, count: times }) => `Harmless, ${times} times: "${withoutProtobuf(message)}" ${meaning}`,
      ),
  ];
}

/** How much was read, and what the reader should know before trusting it. */
export function inputLines(state: State, { members }: Diagnosis, saidAbove: readonly string[]): string[] {
  const { lines, skippedLines, damagedLines } = state.input;
  const { sinceMs, untilMs } = state.range;
  const { startMs, endMs } = spanOf(state, members);
  const limits = [
    sinceMs !== null && `from ${formatDateTime(sinceMs)}`,
    untilMs !== null && `until ${formatDateTime(untilMs)}`,
  ].filter(Boolean);
  const lost = [skippedLines > 0 && `${skippedLines} not etcd's`, damagedLines > 0 && `${damagedLines} damaged`]
    .filter(Boolean)
    .join(", ");
  return [
    `${plural(lines, "line")}${lost && ` (${lost})`}, ${period(startMs, endMs)}.`,
    ...(limits.length > 0 ? [`Counted only ${limits.join(" ")}.`] : []),
    ...firstOf(
      inputNotes(state, members).filter((note) => !saidAbove.includes(note)),
      40,
    ),
    `A quiet log is not proof of health: etcd logs no request under ${thresholdOf(members)}, and nothing while frozen.`,
  ];
}
