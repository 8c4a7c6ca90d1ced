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

/** A member's log knows its peers only by ID. Their own logs give their names. */
export function withNames({ snapshot }: Scene, text: string): string {
  const { members } = snapshot.diagnosis;
  if (members.length < 2) return text;
  return text.replace(/\b[0-9a-f]{8}\b/g, (short) => members.find(({ id }) => id?.startsWith(short))?.label ?? short);
}

export function eventRow(scene: Scene, { member, item }: MemberEvent): Row {
  const { members } = scene;
  const { atMs, tone, count, line } = item;
  const text = withNames(scene, item.text);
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
