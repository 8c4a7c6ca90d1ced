import { maxBy } from "es-toolkit";
import type { ReactElement } from "react";
import { isWithoutLeader } from "../../../cluster/condition.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { describeEvent, isOfMembership } from "../../../wording/events.ts";
import { nameOfId } from "../../../wording/member-name.ts";
import { clusterOfMember, historyIn, memberStatus } from "../../../wording/member-status.ts";
import { stamp } from "../../../wording/time.ts";
import { gap, leadingParts, phrasesWidth, separated } from "../../components/fit.ts";
import { Phrases } from "../../components/LogText.tsx";
import { type Frame, innerSize, Pane } from "../../components/Pane.tsx";
import { type Column, Table } from "../../components/Table.tsx";
import { dim, type Phrase } from "../../components/tones.ts";
import { eventPhrase, eventsOf } from "../../scene/events.ts";
import type { Scene } from "../../scene/scene.ts";
import { definePane } from "../define-pane.ts";
import {
  againstLimit,
  databaseGauge,
  FSYNC_LIMIT_MS,
  labelled,
  type MemberRow,
  memberRow,
  safetyNotes,
  slowFigure,
  unreadVoterRows,
} from "../members/member-row.ts";

interface RaftRow extends MemberRow {
  /** Its own latest election, start or stop. */
  readonly change?: string;
}

export interface RaftProps {
  readonly frame: Frame;
  readonly term: number | null;
  /** Who leads, where that is not plain from the members' roles. */
  readonly leader: Phrase | null;
  /** What is safe to do, in wordings from the longest to the shortest. */
  readonly safety: readonly Phrase[];
  readonly members: readonly RaftRow[];
  /** What else there is to say of a lone member. */
  readonly remark: string | null;
}

const fsyncOf = ({ fsyncMs }: MemberRow): Phrase[] => labelled("fsync", againstLimit(fsyncMs, FSYNC_LIMIT_MS));

const COLUMNS: readonly Column<RaftRow>[] = [
  { head: "", cell: ({ name }) => ({ text: name, tone: "bold" }), maxWidth: 28 },
  { head: "", cell: ({ role }) => role },
  { head: "", cell: ({ version }) => ({ text: version }) },
  { head: "", cell: ({ since }) => dim(since), dropOrder: 2 },
  { head: "", cell: fsyncOf, dropOrder: 1 },
  { head: "", cell: (row) => labelled("db", databaseGauge(row, 10)), dropOrder: 3 },
  { head: "", cell: ({ slow }) => slowFigure(slow, "no slow request", " slow"), dropOrder: 4 },
  { head: "", cell: ({ change = "" }) => dim(change), growsFrom: 28, dropOrder: 5 },
];

/** All members on one row, with as much about each as fits. */
function oneRow({ members, remark }: RaftProps, width: number): Phrase[] {
  const words = (...parts: Phrase[][]): Phrase[] => separated(parts, gap(1));
  const brief = ({ name, role, version }: MemberRow): Phrase[] =>
    words([{ text: name, tone: "bold" }], [role], version ? [dim(version)] : []);
  const since = (row: MemberRow): Phrase[] =>
    row.since && (row.isDown || members.length === 1) ? [dim(row.since)] : [];
  const fullest = maxBy(members, ({ database }) => database?.share ?? 0);
  const database = fullest ? labelled("db", databaseGauge(fullest, 7)) : [];
  const full = members.map((row) => words(brief(row), since(row), fsyncOf(row)));
  const remarks = remark ? [[dim(remark)]] : [];
  const latest = members.flatMap(({ change }) => (change && members.length === 1 ? [[dim(change)]] : []));
  const choices = [
    [...full, ...remarks, database, ...latest],
    [...full, ...remarks, database],
    [...full, ...remarks],
    full,
    members.map((row) => words(brief(row), since(row))),
  ];
  return (
    choices.map((parts) => separated(parts, gap(3))).find((row) => phrasesWidth(row) <= width) ??
    leadingParts(members.map(brief), width, gap(2))
  );
}

export function RaftPane(props: RaftProps): ReactElement {
  const { frame, term, leader, safety, members } = props;
  const { width, height } = innerSize(frame);
  const title = separated(
    [[{ text: "raft", tone: "bold" }], term === null ? [] : [{ text: `term ${term}` }], leader ? [leader] : []],
    { text: ", " },
  );
  return (
    <Pane frame={frame} title={title} notes={safety}>
      {members.length > 1 && members.length <= height ? (
        <Table columns={COLUMNS} rows={members} width={width} />
      ) : (
        <Phrases>{oneRow(props, width)}</Phrases>
      )}
    </Pane>
  );
}

function leaderOf({ members, diagnosis }: Scene): Pick<RaftProps, "term" | "leader"> {
  if (members.length > 1 && diagnosis.clusters.length > 1)
    return { term: null, leader: dim(`${diagnosis.clusters.length} clusters; m picks a member`) };
  const quorum = members[0] && clusterOfMember(diagnosis, members[0])?.history.now;
  const running = members.filter((member) => {
    const now = historyIn(diagnosis, member)?.now;
    return now && (isWithoutLeader(now) || now.condition === "serving" || now.condition === "catching-up");
  });
  if (!quorum || running.length === 0)
    return {
      term: null,
      leader: quorum?.state === "lost" && members.length > 1 ? { text: "no member answers", tone: "failure" } : null,
    };
  const term = maxBy(running, ({ raft }) => raft.term ?? 0)?.raft.term ?? null;
  if (quorum.state === "electing" || quorum.state === "lost") {
    const isStarting = running.every((member) => historyIn(diagnosis, member)?.now.gap === null);
    return { term, leader: isStarting ? null : { text: "NO LEADER", tone: "failure" } };
  }
  const isListed = quorum.leader === null || members.some(({ id }) => id === quorum.leader);
  return { term, leader: isListed ? null : { text: `leader ${nameOfId(diagnosis, quorum.leader ?? "")}` } };
}

function remarkOf({ members, diagnosis, snapshot: { status } }: Scene): string | null {
  const [only] = members;
  if (!only || members.length > 1) return null;
  const { role, whyDown } = memberStatus(diagnosis, only);
  if (role === "doubtful") return "its metrics port is closed";
  if (role !== "unknown") return whyDown;
  return status.mode === "live" && !status.hasMetrics ? "not in this log; --metrics would tell" : "not in this log";
}

/** A change of membership is about the member that it names, and not about the one that logged it. */
function changeOf(scene: Scene, member: Member): string | undefined {
  const event = eventsOf([member]).findLast(
    ({ what }) => ["raft", "lifecycle"].includes(describeEvent(what).type) && !isOfMembership(what),
  );
  return event && `${stamp(scene, event.atMs)} ${eventPhrase(scene, event).text}`;
}

export const raftPane = definePane({
  title: "raft",
  rows(scene) {
    const count = scene.members.length + unreadVoterRows(scene).length;
    return [1, 1, scene.size.height >= 30 && count <= scene.size.height / 6 ? count : 1];
  },
  select: (scene) => ({
    props: {
      ...leaderOf(scene),
      safety: safetyNotes(scene),
      members: [
        ...scene.members.map((member) => ({ ...memberRow(scene, member), change: changeOf(scene, member) })),
        ...unreadVoterRows(scene),
      ],
      remark: remarkOf(scene),
    },
  }),
  Component: RaftPane,
});
