import type { FeedItem } from "../../store/feed.ts";
import type { Member } from "../../store/members.ts";
import { formatClock } from "../../text/format.ts";
import { dim, type Line, span } from "../line.ts";
import type { List, Row } from "../list.ts";
import type { Scene } from "../scene.ts";
import { TONE_STYLE } from "../tones.ts";

export interface MemberEvent {
  readonly member: Member;
  readonly item: FeedItem;
}

/** Newest first. */
export function feedOf(members: readonly Member[]): MemberEvent[] {
  return members
    .flatMap((member) => member.streams.flatMap(({ feed }) => feed.map((item) => ({ member, item }))))
    .sort((a, b) => a.item.atMs - b.item.atMs)
    .reverse();
}

export function eventRow({ members }: Scene, { member, item }: MemberEvent): Row {
  const { atMs, text, tone, count, line } = item;
  const draw = (): Line => [
    dim(`${formatClock(atMs)} `),
    span(members.length > 1 ? `${member.label} ` : "", "bold"),
    span(text, TONE_STYLE[tone]),
    dim(count > 1 ? ` x${count}` : ""),
  ];
  return {
    id: `${line.source} ${line.offset} ${item.event}`,
    text: `${member.label} ${text}`,
    line: draw,
    page: { kind: "lines", lines: [line] },
    lines: () => [line],
  };
}

export function eventList(scene: Scene): List {
  return {
    title: "events",
    note: "newest first, UTC",
    empty: "no raft, start-up or storage event in this log",
    rows: feedOf(scene.members).map((event) => eventRow(scene, event)),
  };
}
