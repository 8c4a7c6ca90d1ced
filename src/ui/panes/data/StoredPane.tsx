import { sumBy } from "es-toolkit";
import type { ReactElement } from "react";
import { type StoredPart, storedParts, totalBytesOf } from "../../../store/data/breakdown.ts";
import type { DataFolder } from "../../../store/data/folders.ts";
import { countOf, formatCount } from "../../../text/counts.ts";
import { formatBytes, formatPercent, NO_TIME } from "../../../text/format.ts";
import { resourceAt } from "../../../text/key-places.ts";
import { accuracyInWords } from "../../../wording/data.ts";
import { moment } from "../../../wording/time.ts";
import { ListPane, type ListProps } from "../../components/ListPane.tsx";
import type { Column } from "../../components/Table.tsx";
import { listOf } from "../../scene/cursor.ts";
import type { Scene } from "../../scene/scene.ts";
import type { StoredSort } from "../../scene/view.ts";
import { ANY_NUMBER, definePane } from "../define-pane.ts";
import { levelName, matching, partId, partItem, partLabel, scopeInWords, writerPhrase } from "./parts.ts";
import { shownMember } from "./shown-member.ts";

interface StoredProps extends ListProps<StoredPart> {
  readonly title: string;
  readonly notes: readonly string[];
  readonly sort: StoredSort;
  readonly empty: string;
}

const FIGURES: Readonly<Record<StoredSort, (part: StoredPart) => number>> = {
  total: totalBytesOf,
  live: ({ liveBytes }) => liveBytes,
  history: ({ historyBytes }) => historyBytes,
  keys: ({ keys }) => keys,
};

export function StoredPane({ sort, ...props }: StoredProps): ReactElement {
  const [first] = props.list.rows;
  const figure = (name: StoredSort, dropOrder: number): Column<StoredPart> => ({
    head: `${name === sort ? "↓" : ""}${name}`,
    align: "right",
    dropOrder: name === sort ? undefined : dropOrder,
    cell(part) {
      const value = FIGURES[name](part);
      return { text: (name === "keys" ? formatCount : formatBytes)(value), tone: value === 0 ? "dim" : "plain" };
    },
  });
  const columns: Column<StoredPart>[] = [
    figure("total", 1),
    figure("live", 3),
    figure("history", 4),
    figure("keys", 5),
    { head: first ? levelName(first.level, resourceAt(first.prefix) !== null) : "", growsFrom: 20, cell: partLabel },
    { head: "last changed by", maxWidth: 24, dropOrder: 2, cell: writerPhrase },
  ];
  return <ListPane {...props} columns={columns} hasHead />;
}

/** What a walk that has no result yet is doing. */
function walkInWords(walk: DataFolder["walk"]): string | null {
  if (typeof walk === "number") return `reading, ${formatPercent(walk)}`;
  return (
    walk && { "held-for-stall": "waiting: the disk is slow", failed: "could not be read", "not-over-ssh": null }[walk]
  );
}

function whyEmpty({ snapshot: { status } }: Scene, data: DataFolder | null | undefined): string {
  if (data?.contents) return "nothing is stored here";
  if (status.mode === "replay") return "No walk through the database was recorded up to here.";
  if (status.data === "on-request" || data?.ref.host)
    return "A database is not walked over ssh, where etcd changes it faster than it can be read. Run etcdscope on that host, or give it a backup.";
  if (typeof data?.walk === "number") return "Reading the database, at a pace that spares its disk.";
  if (data?.walk === "held-for-stall")
    return "The database is not read while its disk is slow. It will be once that is over.";
  return data && !data.problem ? "Press d to read the database." : "The database has not been read.";
}

export const storedPane = definePane({
  title: "stored",
  isList: true,
  rows: () => [2, 5, ANY_NUMBER],
  select(scene, slot) {
    const { scope, storedSort: sort } = scene.view;
    const data = shownMember(scene)?.data;
    const contents = data?.contents;
    const parts = storedParts(matching(contents?.shares ?? [], slot.filter), scope);
    const { list, cursor } = listOf(
      {
        entries: parts.sort((a, b) => FIGURES[sort](b) - FIGURES[sort](a)),
        idOf: partId,
        rowOf: (part) => part,
        itemOf: partItem,
      },
      slot,
      slot.height - 1,
    );
    const when = contents && contents.atMs !== NO_TIME ? `, as of ${moment(scene, contents.atMs)}` : "";
    const keys =
      contents &&
      `${accuracyInWords(contents)}${countOf(
        sumBy(parts, (part) => part.keys),
        "key",
      )}`;
    const notes = [walkInWords(data?.walk ?? null) ?? keys ?? []].flat();
    const title = `stored${scopeInWords(scope)}${when}`;
    return { cursor, props: { list, filter: slot.filter, title, notes, sort, empty: whyEmpty(scene, data) } };
  },
  Component: StoredPane,
});
