import { isEqual } from "es-toolkit";
import { driftInWords } from "../diagnose/causes/trust/clock-drift.ts";
import { BLOCKED_ON, whyStopped } from "../diagnose/run-stage.ts";
import type { Member } from "../store/selectors/members.ts";
import type { Happening } from "../store/timeline.ts";
import { formatDuration, formatSpan, plural, SECOND_MS, shortId } from "../text/format.ts";
import { type Members, nameOfId } from "./member-name.ts";

export type Tone = "plain" | "good" | "warning" | "failure";
export type Mark = "election" | "fsync" | "compaction" | "defrag" | "restart";

/** A timeline event in an operator's words. */
export interface EventWording {
  readonly type: "raft" | "lifecycle" | "storage" | "peer";
  readonly text: string;
  readonly tone: Tone;
  /** Its symbol on a chart. */
  readonly mark?: Mark;
}

const PEER_LOSSES = { refused: "is gone", "timed-out": "does not answer", closed: "closed its connection" };
const SNAPSHOTS = {
  sending: "sending a snapshot to a peer that fell behind",
  applying: "catching up from the leader's snapshot",
  backup: "sending a backup to a client",
};

function worded(type: EventWording["type"], text: string, tone: Tone = "plain", mark?: Mark): EventWording {
  return { type, text, tone, mark };
}

/** A member's log knows its peers only by ID. `nameOf` gives the names that their own logs tell. */
export function describeEvent(what: Happening, nameOf: (id: string) => string = shortId): EventWording {
  switch (what.event) {
    case "started":
      return worded("lifecycle", "process started", "plain", "restart");
    case "serving":
      return worded(
        "lifecycle",
        `ready to serve${what.afterMs ? `, ${formatSpan(what.afterMs)} after starting` : ""}`,
        "good",
      );
    case "blocked":
      return worded("lifecycle", `not serving yet: ${BLOCKED_ON[what.on]}`, "warning");
    case "stopped":
    case "fatal":
      return worded("lifecycle", `${what.event}: ${whyStopped(what)}`, what.event === "fatal" ? "failure" : "warning");
    case "leader-elected": {
      const who = what.isSelf ? "became leader" : `follows ${nameOf(what.id)}`;
      const text = `${who}${what.term === null ? "" : ` at term ${what.term}`}${what.isPlanned ? " (planned)" : ""}`;
      return worded("raft", text, "plain", what.isFirst ? undefined : "election");
    }
    case "leader-lost":
      return worded("raft", `lost leader ${nameOf(what.id)}`, "warning");
    case "campaign":
      return worded("raft", "started an election", what.isAtStart ? "plain" : "warning");
    case "stepped-down":
      return worded("raft", "stepped down: no quorum", "failure");
    case "transfer":
      return worded("raft", "handing over leadership");
    case "member-forced":
      return worded("raft", "--force-new-cluster dropped every other member", "warning");
    case "member-added":
      return worded("raft", `member ${nameOf(what.id)} added${what.isLearner ? " as a learner" : ""}`);
    case "member-removed":
      return worded("raft", `member ${nameOf(what.id)} removed`);
    case "member-promoted":
      return worded("raft", `member ${nameOf(what.id)} promoted to voter`);
    case "configuration":
      return worded("raft", `now ${plural(what.voters, "voter")}, ${plural(what.learners, "learner")}`);
    case "peer-lost":
      return worded("peer", `peer ${nameOf(what.id)} ${PEER_LOSSES[what.how]}`, "warning");
    case "peer-back":
      return worded("peer", `peer ${nameOf(what.id)} is back`, "good");
    case "slow-fsync":
      return worded("storage", `WAL fsync took ${formatDuration(what.durationMs)}`, "failure", "fsync");
    case "compaction":
    case "defrag":
      return worded("storage", `${what.event} took ${formatDuration(what.durationMs)}`, "plain", what.event);
    case "snapshot":
      return worded("storage", SNAPSHOTS[what.what]);
    case "alarm-cleared":
      return worded("storage", `${what.id === "no-space" ? "NOSPACE" : "CORRUPT"} alarm is over`, "good");
    case "signal": {
      if (what.id === "peer-campaign")
        return worded("peer", "a peer hears no leader, and keeps asking for votes", "warning");
      const detail = what.id === "clock-drift" ? driftInWords(what.detail) : what.detail;
      const name = what.id.replaceAll("-", " ");
      const text = detail.startsWith(`${name}: `) ? detail : [name, detail].filter(Boolean).join(": ");
      return what.id === "no-space" || what.id === "corruption"
        ? worded("storage", text, "failure")
        : worded("peer", text, "warning");
    }
  }
}

/** What happened to one member, with its peers under their names. */
export function eventInWords(cluster: Members, member: Member, what: Happening): string {
  if (what.event === "leader-lost" && what.id === member.id) return "lost its leadership";
  return describeEvent(what, (id) => nameOfId(cluster, id)).text;
}

export function isOfMembership({ event }: Happening): boolean {
  return (
    event === "member-added" || event === "member-removed" || event === "member-promoted" || event === "configuration"
  );
}

/** Every member logs a change of membership within moments of the others. */
const SAME_CHANGE_MS = 10 * SECOND_MS;

/** Each member logs each change twice: as raft's new configuration, and by the member's ID. Of these, only one is kept. */
export function withChangesOnce<Event extends { readonly what: Happening; readonly atMs: number }>(
  events: readonly Event[],
): Event[] {
  const changes = events.filter(({ what }) => isOfMembership(what));
  const isBetter = (other: Event, event: Event): boolean =>
    event.what.event === "configuration" && other.what.event !== "configuration"
      ? true
      : isEqual(other.what, event.what) && changes.indexOf(other) < changes.indexOf(event);
  const repeats = new Set(
    changes.filter((event) =>
      changes.some((other) => Math.abs(other.atMs - event.atMs) <= SAME_CHANGE_MS && isBetter(other, event)),
    ),
  );
  return events.filter((event) => !repeats.has(event));
}
