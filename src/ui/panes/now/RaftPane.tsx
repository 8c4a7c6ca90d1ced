import { maxBy } from "es-toolkit";
import { Box } from "ink";
import type { ReactElement } from "react";
import { isWithoutLeader } from "../../../cluster/condition.ts";
import { describeEvent } from "../../../wording/events.ts";
import { nameOf, nameOfId } from "../../../wording/member-name.ts";
import { clusterOfMember, historyIn, memberStatus } from "../../../wording/member-status.ts";
import { stamp } from "../../../wording/time.ts";
import { gap, leadingParts, phrasesWidth, separated } from "../../components/fit.ts";
import { LogText, Phrases } from "../../components/LogText.tsx";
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

export interface RaftProps {
  readonly frame: Frame;
  readonly term: number | null;
  /** Who leads, where that is not plain from the members' roles. */
  readonly leader: Phrase | null;
  /** What is safe to do, in wordings from the longest to the shortest. */
  readonly safety: readonly Phrase[];
  readonly members: readonly MemberRow[];
  /** What else there is to say of a lone member. */
  readonly remark: string | null;
  /** The latest elections, starts and stops, newest first. */
  readonly changes: readonly string[];
}

const ROOM_FOR_CHANGES = 110;
const CHANGES_WIDTH = 42;

const fsyncOf = ({ fsyncMs }: MemberRow): Phrase[] => labelled("fsync", againstLimit(fsyncMs, FSYNC_LIMIT_MS));

const COLUMNS: readonly Column<MemberRow>[] = [
  { head: "", cell: ({ name }) => ({ text: name, tone: "bold" }), maxWidth: 28 },
  { head: "", cell: ({ role }) => role },
  { head: "", cell: ({ since }) => dim(since), dropOrder: 2 },
  { head: "", cell: fsyncOf, dropOrder: 1 },
  { head: "", cell: (row) => labelled("db", databaseGauge(row, 10)), dropOrder: 3 },
  { head: "", cell: ({ slow }) => slowFigure(slow, "no slow request", " slow"), dropOrder: 4 },
];

/** All members on one row, with as much about each as fits. */
function oneRow({ members, remark, changes }: RaftProps, width: number): Phrase[] {
  const words = (...parts: Phrase[][]): Phrase[] => separated(parts, gap(1));
  const brief = ({ name, role }: MemberRow): Phrase[] => words([{ text: name, tone: "bold" }], [role]);
  const since = (row: MemberRow): Phrase[] =>
    row.since && (row.isDown || members.length === 1) ? [dim(row.since)] : [];
  const fullest = maxBy(members, ({ database }) => database?.share ?? 0);
  const database = fullest ? labelled("db", databaseGauge(fullest, 7)) : [];
  const full = members.map((row) => words(brief(row), since(row), fsyncOf(row)));
  const remarks = remark ? [[dim(remark)]] : [];
  const latest = changes.slice(0, 1).map((change) => [dim(change)]);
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
  const { frame, term, leader, safety, members, changes } = props;
  const { width, height } = innerSize(frame);
  const changesWidth = width >= ROOM_FOR_CHANGES ? CHANGES_WIDTH : 0;
  const title = separated(
    [[{ text: "raft", tone: "bold" }], term === null ? [] : [{ text: `term ${term}` }], leader ? [leader] : []],
    { text: ", " },
  );
  return (
    <Pane frame={frame} title={title} notes={safety}>
      {members.length > 1 && members.length <= height ? (
        <Box>
          <Table columns={COLUMNS} rows={members} width={width - changesWidth} />
          <Box flexDirection="column" width={changesWidth} flexShrink={0}>
            {changesWidth > 0 &&
              changes.map((change, place) => (
                <LogText key={place} tone="dim">
                  {change}
                </LogText>
              ))}
          </Box>
        </Box>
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

function changesOf(scene: Scene, count: number): string[] {
  const { members, diagnosis } = scene;
  return eventsOf(members)
    .filter(({ what }) => ["raft", "lifecycle"].includes(describeEvent(what).type))
    .slice(-Math.max(1, count))
    .reverse()
    .map((event) => {
      const who = members.length > 1 ? `${nameOf(diagnosis, event.member)} ` : "";
      return `${stamp(scene, event.atMs)} ${who}${eventPhrase(scene, event).text}`;
    });
}

export const raftPane = definePane({
  title: "raft",
  rows(scene) {
    const count = scene.members.length + unreadVoterRows(scene).length;
    return [1, 1, scene.size.height >= 30 && count <= scene.size.height / 6 ? count : 1];
  },
  select: (scene, { height }) => ({
    props: {
      ...leaderOf(scene),
      safety: safetyNotes(scene),
      members: [...scene.members.map((member) => memberRow(scene, member)), ...unreadVoterRows(scene)],
      remark: remarkOf(scene),
      changes: changesOf(scene, height),
    },
  }),
  Component: RaftPane,
});
