import { parseDuration } from "../../../parse/time/duration.ts";
import { formatDuration, listInWords, SECOND_MS } from "../../../text/format.ts";
import { subjectById, subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import {
  type Account,
  type MemberSignal,
  type Occurrence,
  observersOf,
  oddOneOut,
  whenLogged,
} from "../when-logged.ts";

/** Only the member whose clock is ahead logs the drift. So one late clock is reported by all the others. */
function blame(found: Occurrence): Pick<Account, "subject" | "summary"> {
  const { cluster, member, signal, logged } = found;
  const ahead = observersOf(logged);
  const labelOf = (peer: string | null): string => (peer ? subjectById(cluster, peer).label : "a peer");
  const behind = [...new Set(logged.map((seen) => labelOf(seen.signal.peer)))].sort();
  const late = behind.length === 1 ? oddOneOut(found, 2) : null;
  if (late)
    return {
      subject: late,
      summary: `The clock of ${late.label} is ${driftInWords(signal.detail)} behind those of ${listInWords(ahead)}.`,
    };
  if (ahead.length > 1)
    return {
      subject: null,
      summary: `The clocks of ${listInWords(ahead)} are ahead of some peers'; that of ${member.label} by ${driftInWords(signal.detail)}.`,
    };
  const others =
    behind.length > 1 ? `those of ${listInWords(behind)}` : `that of ${behind[0]}; either may be the wrong one`;
  return {
    subject: subjectOf(member),
    summary: `The clock of ${member.label} is ${driftInWords(signal.detail)} ahead of ${others}.`,
  };
}

/** The prober's round trip is a moving average, in which the latest counts for an eighth. */
const ROUND_TRIP_WEIGHT = 8;

/** The prober takes the time that a reply was on its way for drift, so a frozen peer or a slow link shows as drift too. */
function isOnlyDelay({ signal: { detail, fields } }: MemberSignal): boolean {
  return parseDuration(detail) <= 1.1 * ROUND_TRIP_WEIGHT * parseDuration(fields.rtt ?? "");
}

function explain(found: Occurrence): Account | null {
  if (found.logged.every(isOnlyDelay) && found.lengthMs < 2 * DRIFT_OVER_AFTER_MS) return null;
  return {
    ...blame(found),
    remedy: { for: "clock-drift" },
  };
}

export function driftInWords(logged: string): string {
  const driftMs = parseDuration(logged) || Number(logged) * SECOND_MS;
  return driftMs > 0 ? formatDuration(driftMs) : "over 1s";
}

/** The prober looks every 30 s. */
const DRIFT_OVER_AFTER_MS = 65 * SECOND_MS;

export const clockDrift = defineCause({
  id: "clock-drift",
  title: "clock drift",
  isNeverCleared: true,
  // Drifts say which clock is wrong only if they were measured at the same time.
  detect: whenLogged("clock-drift", {
    severity: "warning",
    overAfterMs: DRIFT_OVER_AFTER_MS,
    oneWithinMs: DRIFT_OVER_AFTER_MS,
    explain,
  }),
});
