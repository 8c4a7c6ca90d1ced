import { sumBy } from "es-toolkit";
import type { ReactElement } from "react";
import type { WriteShare } from "../../../probes/data/reading.ts";
import { isInScope, type WrittenPart, writtenParts } from "../../../store/data/breakdown.ts";
import { ratesOverTime, type Writes, watchedMs } from "../../../store/data/writes.ts";
import { countOf, formatCount, formatRate } from "../../../text/counts.ts";
import { formatByteRate, formatBytes } from "../../../text/format.ts";
import { resourceAt } from "../../../text/key-places.ts";
import { keysWrittenInWords } from "../../../wording/data.ts";
import { nameOf } from "../../../wording/member-name.ts";
import { ListPane, type ListProps } from "../../components/ListPane.tsx";
import { innerSize } from "../../components/Pane.tsx";
import type { Column } from "../../components/Table.tsx";
import { dim, type Phrase } from "../../components/tones.ts";
import { listOf } from "../../scene/cursor.ts";
import { keyLabel } from "../../scene/key-label.ts";
import type { Scene } from "../../scene/scene.ts";
import type { WriteSort } from "../../scene/view.ts";
import { ANY_NUMBER, definePane, type Slot } from "../define-pane.ts";
import { levelName, matching, type Part, partId, partItem, partLabel, scopeInWords, writerPhrase } from "./parts.ts";
import { whyUnread } from "./unread.ts";

/** The figures are text, so that a frame is drawn only when what it shows has changed. */
interface WriteRow extends Part {
  readonly bytes: string;
  readonly writes: string;
  readonly keys: string;
  readonly overTime: string;
}

interface WritesProps extends ListProps<WriteRow> {
  readonly title: string;
  readonly notes: readonly string[];
  readonly sort: WriteSort;
  /** The figures are rates, and not the counts of a WAL without times. */
  readonly hasTimes: boolean;
  /** The keys are of all resources, and each is shown whole. */
  readonly isFlat: boolean;
  readonly empty: string;
}

const ROWS_FOR_HEAD = 3;
const BLOCKS = "▁▂▃▄▅▆▇";

/** Each row has its own scale, which shows when a writer began or stopped. */
function sparkline(rates: readonly (number | null)[]): string {
  const most = Math.max(...rates.map((rate) => rate ?? 0));
  const cell = (rate: number): string => BLOCKS.charAt(Math.round((rate / most) * (BLOCKS.length - 1)));
  return rates.map((rate) => (rate === null ? " " : rate === 0 ? "·" : cell(rate))).join("");
}

function columnsFor({
  sort,
  hasTimes,
  isFlat,
  list,
}: Omit<WritesProps, "title" | "notes" | "empty">): Column<WriteRow>[] {
  const [first] = list.rows;
  const figure = (name: WriteSort): Column<WriteRow> => ({
    head: `${name === sort ? "↓" : ""}${name}${hasTimes ? "/s" : ""}`,
    align: "right",
    dropOrder: name === sort ? undefined : 2,
    cell: (row) => ({ text: row[name] }),
  });
  const label = (row: WriteRow, width: number): Phrase[] =>
    isFlat && row.key !== null ? keyLabel(row.key, width) : partLabel(row, width, row.keys);
  return [
    figure("bytes"),
    figure("writes"),
    { head: "over time", dropOrder: isFlat ? 3 : 1, cell: ({ overTime }) => ({ text: overTime, tone: "accent" }) },
    {
      head: first ? levelName(isFlat ? "key" : first.level, resourceAt(first.prefix) !== null) : "",
      growsFrom: isFlat ? 32 : 22,
      cell: label,
    },
    {
      head: "likely writer",
      maxWidth: 24,
      cell: (row) => (isFlat && row.writer === null ? dim("") : writerPhrase(row)),
    },
  ];
}

export function WritesPane({ title, notes, empty, ...props }: WritesProps): ReactElement {
  const { frame, list, filter } = props;
  const hasHead = innerSize(frame).height >= ROWS_FOR_HEAD;
  return <ListPane {...{ frame, list, filter, title, notes, empty, hasHead }} columns={columnsFor(props)} />;
}

function totalsOf(writes: Writes, parts: readonly WrittenPart[]): string {
  const [count, bytes] = [sumBy(parts, (part) => part.writes), sumBy(parts, (part) => part.bytes)];
  const seconds = watchedMs(writes) / 1000;
  if (seconds === 0) return `${countOf(count, "write")}, ${formatBytes(bytes)}`;
  return `${formatRate(count / seconds)}/s${writes.source === "audit" ? "" : `, ${formatByteRate(bytes / seconds)}`}`;
}

/** Each key by itself, but for those that were written only once, as events are. Those are one row for each resource. */
function busiestKeys(shares: readonly WriteShare[]): WrittenPart[] {
  const keys = writtenParts(
    shares.filter(({ key }) => key !== null),
    {},
    "key",
  ).filter(({ writes }) => writes > 1);
  const named = new Set(keys.map(({ key, writer }) => `${key} ${writer}`));
  const others = writtenParts(shares.filter(({ key, writer }) => !named.has(`${key} ${writer}`)));
  return [...keys, ...others];
}

function selectWrites(scene: Scene, slot: Slot, isFlat: boolean) {
  const { view, window, diagnosis } = scene;
  const writes = scene.writes();
  const scope = isFlat ? {} : view.scope;
  const sort = writes?.source === "audit" ? "writes" : view.writeSort;
  const shares = matching(writes?.shares ?? [], slot.filter);
  const parts = (isFlat ? busiestKeys(shares) : writtenParts(shares, scope)).sort((a, b) => b[sort] - a[sort]);
  const seconds = writes ? watchedMs(writes) / 1000 : 0;
  const columns = slot.width >= 110 ? 30 : 10;
  const ownRows = new Set<string | null>(parts.flatMap(({ key }) => key ?? []));
  const overTime = (part: WrittenPart): string => {
    const isRest = isFlat && part.level === "prefix";
    const isIts = (share: WriteShare): boolean =>
      share[part.level] === part[part.level] &&
      share.writer === part.writer &&
      share.prefix === part.prefix &&
      isInScope(share, scope) &&
      !(isRest && ownRows.has(share.key));
    const amountOf = (share: WriteShare): number =>
      isIts(share) && matching([share], slot.filter).length > 0 ? share[sort] : 0;
    return writes && seconds > 0 ? sparkline(ratesOverTime(writes, window, columns, amountOf)) : "";
  };
  const { list, cursor } = listOf(
    {
      entries: parts,
      idOf: (part) => `${part.prefix} ${partId(part)} ${part.writer}`,
      rowOf: (part): WriteRow => {
        const { level, prefix, namespace, key, writer, isEncrypted } = part;
        return {
          ...{ level, prefix, namespace, key, writer, isEncrypted },
          bytes: writes?.source === "audit" ? "" : formatBytes(Math.round(part.bytes / (seconds || 1))),
          writes: seconds > 0 ? formatRate(part.writes / seconds) : formatCount(part.writes),
          keys: keysWrittenInWords(part),
          overTime: overTime(part),
        };
      },
      itemOf: partItem,
    },
    slot,
    slot.height - Number(slot.height >= ROWS_FOR_HEAD),
  );
  const when = writes?.source === "whole-wal" ? "whole WAL" : window.name === "all" ? "all seen" : window.title;
  const from = writes?.member ? `the WAL of ${nameOf(diagnosis, writes.member)}` : "the audit log";
  const totals = writes && totalsOf(writes, parts);
  const title = `${isFlat ? "busiest keys" : "writes"}${scopeInWords(scope)}, ${when}`;
  const notes = totals ? [`${totals}, from ${from}`, totals] : [];
  const empty = writes ? "no writes" : whyUnread(scene);
  return { cursor, props: { list, filter: slot.filter, title, notes, sort, hasTimes: seconds > 0, isFlat, empty } };
}

export const writesPane = definePane({
  title: "writes",
  isList: true,
  rows: ({ size }) => [2, Math.floor((size.height - 8) / 2), Math.floor((size.height - 8) / 2)],
  select: (scene, slot) => selectWrites(scene, slot, false),
  Component: WritesPane,
});

/** On a calm first screen it takes the place of the slowest keys, of which there are none. */
export const busiestPane = definePane({
  title: "busiest keys",
  isList: true,
  rows: () => [1, 5, ANY_NUMBER],
  select: (scene, slot) => selectWrites(scene, slot, true),
  Component: WritesPane,
});
