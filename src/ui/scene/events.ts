import type { Member } from "../../store/selectors/members.ts";
import type { TimelineEvent } from "../../store/timeline.ts";
import { MINUTE_MS } from "../../text/format.ts";
import { describeEvent, eventInWords, withChangesOnce } from "../../wording/events.ts";
import type { Phrase } from "../components/tones.ts";
import type { Scene } from "./scene.ts";

export interface MemberEvent extends TimelineEvent {
  readonly member: Member;
}

function isRepeat(before: MemberEvent, { what, member, atMs }: MemberEvent): boolean {
  if (what.event !== before.what.event) return false;
  // Kubernetes has every member compact every five minutes.
  return (
    what.event === "compaction" ||
    (what.event === "slow-fsync" && member === before.member && atMs - before.atMs < MINUTE_MS)
  );
}

/** Oldest first. A run of compactions or slow fsyncs is one event, at the time of the last, with the longest's length. */
export function eventsOf(members: readonly Member[]): MemberEvent[] {
  const all = members
    .flatMap((member) =>
      member.streams.flatMap(({ timeline }) =>
        timeline.map(({ what, atMs, count, line }) => ({ what, atMs, count, line, member })),
      ),
    )
    .sort((a, b) => a.atMs - b.atMs);
  const lengthOf = ({ what }: MemberEvent): number => ("durationMs" in what ? what.durationMs : 0);
  const folded: MemberEvent[] = [];
  for (const event of withChangesOnce(all)) {
    const last = folded.at(-1);
    if (last && isRepeat(last, event)) {
      const { what, line, member } = lengthOf(event) > lengthOf(last) ? event : last;
      folded[folded.length - 1] = { what, atMs: event.atMs, count: last.count + 1, line, member };
    } else folded.push(event);
  }
  return folded;
}

export function eventPhrase({ diagnosis }: Scene, { what, count, member }: MemberEvent): Phrase {
  const repeats = count < 2 ? "" : "durationMs" in what ? `, the longest of ${count}` : `, ${count} times`;
  return { text: eventInWords(diagnosis, member, what) + repeats, tone: describeEvent(what).tone };
}
