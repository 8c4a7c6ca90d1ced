import { type Gap, gapsSince } from "../store/gaps.ts";
import { figuresOf, type Member } from "../store/selectors/members.ts";
import { endpointNotes, hostNotes } from "../store/selectors/metrics.ts";
import type { State, Stream } from "../store/state.ts";
import { formatDateTime, formatDuration, formatSpan, listInWords, NO_TIME, plural } from "../text/format.ts";

function capNotes(label: string, { runs, raft, peers }: Stream): string[] {
  const failed = runs.dropped.failed > 0 ? ` (${runs.dropped.failed} failed)` : "";
  const dropped = [
    runs.dropped.count > 0 && `${plural(runs.dropped.count, "run")}${failed}`,
    raft.dropped.leaderTerms > 0 && plural(raft.dropped.leaderTerms, "election"),
    raft.dropped.gaps > 0 && plural(raft.dropped.gaps, "time without a leader", "times without a leader"),
    peers.droppedOutages > 0 && plural(peers.droppedOutages, "loss of a peer", "losses of a peer"),
  ].filter((part) => part !== false);
  return dropped.length > 0
    ? [
        `The log of ${label} has ${listInWords(dropped)} more than its incidents count: the mildest were left out to bound memory.`,
      ]
    : [];
}

function clockNotes({ label, streams }: Member): string[] {
  const offsetMs = streams.at(-1)?.clock.offsetMs ?? 0;
  if (offsetMs === 0) return [];
  const difference = `${formatSpan(Math.abs(offsetMs))} ${offsetMs > 0 ? "ahead of" : "behind"}`;
  return [`The clock of ${label} is ${difference} the others. Its times are corrected, except in quoted lines.`];
}

const MAX_GAP_NOTES = 5;

export function gapInWords({ message, fromMs, toMs }: Gap): string {
  if (fromMs === NO_TIME) return message;
  const until = toMs === null ? "on" : `for ${formatSpan(toMs - fromMs)}`;
  return `Not read from ${formatDateTime(fromMs)} ${until}: ${message}`;
}

/** The latest few. */
export function gapNotes(gaps: readonly Gap[]): string[] {
  const earlier = gaps.length - MAX_GAP_NOTES;
  const notes = gaps.slice(-MAX_GAP_NOTES).map(gapInWords);
  return earlier > 0 ? [...notes, `Before those, the input has ${plural(earlier, "more gap")}.`] : notes;
}

/** What the reader should know before trusting the figures. */
export function inputNotes(state: State, members: readonly Member[]): string[] {
  const notes = [...state.notes, ...gapNotes(gapsSince(state.gaps, state.range.sinceMs))];
  for (const member of members) {
    if (figuresOf(member).wasSampled)
      notes.push(
        `etcd's log sampler dropped lines on ${member.label} (over 100 alike in a second), so its counts are lower bounds.`,
      );
    notes.push(...clockNotes(member), ...member.streams.flatMap((stream) => capNotes(member.label, stream)));
    for (const { count, requests, maxMs } of member.streams.map(({ slowness }) => slowness.droppedPeriods)) {
      if (count > 0)
        notes.push(
          `${plural(count, "milder slow period")} of ${member.label} (${plural(requests, "request")}, up to ${formatDuration(maxMs)}) are in its totals but in no incident.`,
        );
    }
  }
  return [...notes, ...endpointNotes(state), ...hostNotes(state)];
}
