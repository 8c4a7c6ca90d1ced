import { Box } from "ink";
import type { ReactElement } from "react";
import type { Member } from "../../../store/selectors/members.ts";
import { ListPane, type ListProps } from "../../components/ListPane.tsx";
import { LogText } from "../../components/LogText.tsx";
import type { Column } from "../../components/Table.tsx";
import { dim, type Phrase } from "../../components/tones.ts";
import type { Item } from "../../scene/cursor.ts";
import { filtered, listOf } from "../../scene/cursor.ts";
import type { Scene } from "../../scene/scene.ts";
import { definePane } from "../define-pane.ts";
import {
  againstLimit,
  COMMIT_LIMIT_MS,
  databaseGauge,
  FSYNC_LIMIT_MS,
  type MemberRow,
  memberRow,
  ROUND_TRIP_LIMIT_MS,
  safetyNotes,
  slowFigure,
  unreadVoterRows,
} from "./member-row.ts";

export interface MembersProps extends ListProps<MemberRow> {
  readonly safety: readonly Phrase[];
  /** How to get the figures that are missing. */
  readonly missing: string | null;
}

const COLUMNS: readonly Column<MemberRow>[] = [
  { head: "member", cell: ({ name }) => ({ text: name, tone: "bold" }), maxWidth: 28 },
  { head: "role", cell: ({ role }) => role },
  { head: "version", cell: ({ version }) => ({ text: version }) },
  { head: "", cell: ({ since }) => dim(since), dropOrder: 8 },
  { head: "term", align: "right", cell: ({ term }) => ({ text: String(term ?? "") }) },
  { head: "lag", align: "right", cell: ({ lag }) => ({ text: String(lag ?? "") }), dropOrder: 3 },
  { head: "fsync", align: "right", cell: ({ fsyncMs }) => againstLimit(fsyncMs, FSYNC_LIMIT_MS), dropOrder: 1 },
  { head: "commit", align: "right", cell: ({ commitMs }) => againstLimit(commitMs, COMMIT_LIMIT_MS), dropOrder: 4 },
  {
    head: "round trip",
    align: "right",
    cell: ({ roundTripMs }) => againstLimit(roundTripMs, ROUND_TRIP_LIMIT_MS),
    dropOrder: 5,
  },
  { head: "db of quota", cell: (row) => databaseGauge(row, 7), dropOrder: 2 },
  { head: "slow requests", cell: ({ slow }) => slowFigure(slow, "none"), dropOrder: 7 },
  { head: "last line", align: "right", cell: ({ lastLine }) => dim(lastLine), dropOrder: 9 },
];

export function MembersPane({ safety, missing, ...listProps }: MembersProps): ReactElement {
  return (
    <ListPane {...listProps} title="members" notes={safety} columns={COLUMNS} hasHead empty="">
      {missing && (
        <Box paddingLeft={1}>
          <LogText tone="dim">{missing}</LogText>
        </Box>
      )}
    </ListPane>
  );
}

function missingOf({ diagnosis, snapshot }: Scene): string | null {
  if (diagnosis.members.some(({ metrics }) => metrics)) return null;
  const how = snapshot.status.mode === "live" ? "add --metrics" : "record with --metrics";
  return `For lag, fsync, commit and round-trip times, ${how}.`;
}

function entriesOf(scene: Scene): { readonly row: MemberRow; readonly member?: Member }[] {
  return [
    ...scene.diagnosis.members.map((member) => ({ row: memberRow(scene, member), member })),
    ...unreadVoterRows(scene).map((row) => ({ row })),
  ];
}

function memberItem({ key, id, runs }: Member): Omit<Item, "id"> {
  return {
    page: { kind: "member", key },
    lines: () => runs.slice(-1).map(({ lastLine }) => lastLine),
    copy: id === null ? undefined : { what: "member ID", text: id },
  };
}

export const membersPane = definePane({
  title: "members",
  isList: true,
  rows(scene) {
    const all = entriesOf(scene).length + 1;
    return [Math.min(all, 4), all, all + Number(missingOf(scene) !== null)];
  },
  select(scene, slot) {
    const { list, cursor } = listOf(
      {
        entries: filtered(
          entriesOf(scene),
          slot.filter,
          ({ row, member }) => `${row.name} ${member?.label} ${member?.id}`,
        ),
        idOf: ({ row, member }) => member?.key ?? row.name,
        rowOf: ({ row }) => row,
        itemOf: ({ member }) => (member ? memberItem(member) : {}),
      },
      slot,
      slot.height - 1,
    );
    return { cursor, props: { list, filter: slot.filter, safety: safetyNotes(scene), missing: missingOf(scene) } };
  },
  Component: MembersPane,
});
