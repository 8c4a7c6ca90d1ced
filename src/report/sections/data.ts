import { compact, groupBy, maxBy, sumBy, uniq } from "es-toolkit";
import { damageInWords } from "../../diagnose/data/damage.ts";
import { freeBytesOf } from "../../diagnose/data/filling.ts";
import type { ClusterDiagnosis } from "../../diagnose/diagnose.ts";
import type { Share, StoredShare } from "../../probes/data/reading.ts";
import { storedParts, totalBytesOf, writtenParts } from "../../store/data/breakdown.ts";
import { type DataFolder, storedVotersOf } from "../../store/data/folders.ts";
import { growthOf } from "../../store/data/growth.ts";
import { type Writes, watchedMs, writesIn } from "../../store/data/writes.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";
import { countOf, formatCount, formatRate } from "../../text/counts.ts";
import { formatBytes, formatSpan, listInWords, percentOf } from "../../text/format.ts";
import { keyInWords, prefixInWords, resourceAt } from "../../text/key-places.ts";
import { clip } from "../../text/safe.ts";
import {
  accuracyInWords,
  forecastInWords,
  growthInWords,
  soundDataInWords,
  writerInWords,
} from "../../wording/data.ts";
import { type Block, bullets, section } from "../document.ts";

const ROWS = 8;
const LARGEST_KEYS = 5;
/** A key is listed if it has this share of all that is stored. */
const LARGE_KEY_SHARE = 0.02;
const MAX_NAME_LENGTH = 120;

const paragraph = (text: string): Block => ({ type: "paragraph", text });

function sourceInWords(writes: Writes): string {
  const { member, source, shares } = writes;
  const bytes = sumBy(shares, (share) => share.bytes);
  const total = `${countOf(
    sumBy(shares, (share) => share.writes),
    "write",
  )}${bytes > 0 ? ` of ${formatBytes(bytes)} in all` : ""}`;
  const span = formatSpan(watchedMs(writes));
  if (source === "audit") return `The audit log has ${total} in ${span}. It does not give their sizes.`;
  if (source === "wal") return `The WAL of ${member?.label} took ${total} in the ${span} that it was followed.`;
  const { firstIndex = 0, lastIndex = 0 } = member?.data?.wal ?? {};
  const isCut = member?.data?.damage?.found.some(({ kind }) => kind === "wal-corrupt");
  return `The WAL of ${member?.label} holds entries ${firstIndex} to ${lastIndex}, with ${total}${isCut ? ", not counting those behind the damage" : ""}. Entries carry no time.`;
}

type Column<Row> = readonly [head: string, cell: (row: Row) => string];

/** The figures are aligned to the right. A column that does not apply is given as false. Nothing, if there are no rows. */
function table<Row>(
  rows: readonly Row[],
  figures: readonly (Column<Row> | false)[],
  names: readonly (Column<Row> | false)[],
): Block[] {
  const columns = compact([...figures, ...names]);
  const cells = rows.slice(0, ROWS).map((row) => columns.map(([, cell]) => clip(cell(row), MAX_NAME_LENGTH)));
  const rightAligned = compact(figures).map((_, index) => index);
  return rows.length > 0 ? [{ type: "table", head: columns.map(([head]) => head), rows: cells, rightAligned }] : [];
}

/** Outside Kubernetes it would say "unknown" in every row. */
function writerColumn<Row extends Pick<Share, "writer" | "isEncrypted">>(
  head: string,
  rows: readonly Row[],
): Column<Row> | false {
  return rows.some(({ writer, isEncrypted }) => writer !== null || isEncrypted) && [head, writerInWords];
}

const resourceHead = (rows: readonly Pick<Share, "prefix">[]): string =>
  rows.some(({ prefix }) => resourceAt(prefix)) ? "resource" : "prefix";

function writerBlocks(writes: Writes | null): Block[] {
  if (!writes) return [];
  const parts = writtenParts(writes.shares);
  const seconds = watchedMs(writes) / 1000;
  const hasSizes = writes.source !== "audit";
  const isHidden = parts.some(({ writer, isEncrypted }) => isEncrypted && writer === null);
  return [
    paragraph(sourceInWords(writes)),
    ...table(
      parts,
      [
        ["writes", (part) => formatCount(part.writes)],
        seconds > 0 && ["a second", (part) => formatRate(part.writes / seconds)],
        hasSizes && ["bytes", (part) => formatBytes(Math.round(part.bytes))],
      ],
      [
        writerColumn(hasSizes ? "likely writer" : "client", parts),
        [resourceHead(parts), ({ prefix }) => resourceAt(prefix)?.plural ?? prefixInWords(prefix)],
        ["hottest key", ({ prefix, hottestKey }) => hottestKey?.slice(prefix.length) ?? ""],
      ],
    ),
    ...(isHidden
      ? [
          paragraph(
            "Some values are encrypted at rest, so their keys are known and their writers are not. An audit log names those.",
          ),
        ]
      : []),
  ];
}

const SIZES: readonly Column<Pick<StoredShare, "liveBytes" | "historyBytes">>[] = [
  ["total", (part) => formatBytes(totalBytesOf(part))],
  ["live", ({ liveBytes }) => formatBytes(liveBytes)],
  ["history", ({ historyBytes }) => formatBytes(historyBytes)],
];

function storedBlocks(member: Member | undefined): Block[] {
  const contents = member?.data?.contents;
  if (!member || !contents) return [];
  const { liveKeys, liveBytes, historyBytes, sizeBytes, revision, afterCompactAndDefragBytes, shares } = contents;
  const { quotaBytes, label, data } = member;
  const quota = quotaBytes ? `, ${percentOf(sizeBytes / quotaBytes)} of its ${formatBytes(quotaBytes)} quota` : "";
  const parts = storedParts(shares);
  const large = shares.filter(
    (share) => share.key !== null && totalBytesOf(share) >= LARGE_KEY_SHARE * totalBytesOf(contents),
  );
  const sentences = [
    `${data?.isBackup ? `The backup ${label}` : `The database of ${label}`} takes ${formatBytes(sizeBytes)}${quota}.`,
    `At revision ${revision} it holds ${accuracyInWords(contents)}${countOf(liveKeys, "key")} with ${formatBytes(liveBytes)} of live data,`,
    `${formatBytes(historyBytes)} of history and ${formatBytes(freeBytesOf(contents))} of free pages.`,
    `A compaction and a defragmentation would leave about ${formatBytes(afterCompactAndDefragBytes)}.`,
  ];
  return [
    paragraph(sentences.join(" ")),
    ...table(
      parts,
      [...SIZES, ["keys", ({ keys }) => formatCount(keys)]],
      [
        writerColumn("last changed by", parts),
        [resourceHead(parts), ({ prefix }) => resourceAt(prefix)?.plural ?? prefixInWords(prefix)],
      ],
    ),
    ...(large.length > 0 ? [paragraph("The largest keys:")] : []),
    ...table(large.slice(0, LARGEST_KEYS), SIZES, [["key", ({ prefix, key }) => keyInWords(prefix, key ?? "")]]),
  ];
}

function growthBlocks(members: readonly Member[], nowMs: number): Block[] {
  const growing = members.flatMap((member) => {
    const growth = growthOf(member, nowMs);
    return growth && (growth.bytesPerSecond > 0 || growth.spurt) ? { member, growth } : [];
  });
  const fastest = maxBy(growing, ({ growth }) => growth.bytesPerSecond);
  if (!fastest) return [];
  const { member, growth } = fastest;
  if (growth.spurt) return [paragraph(`The database of ${member.label} has just changed by ${growthInWords(growth)}.`)];
  const forecast = forecastInWords(growth);
  return [
    paragraph(
      `Over the last ${formatSpan(Math.round(growth.overMs / 1000) * 1000)}, the database of ${member.label} changed by ${growthInWords(growth)}.` +
        (forecast ? ` At that rate it is ${forecast}, unless a compaction frees pages first.` : ""),
    ),
  ];
}

function conditionInWords(data: DataFolder): string {
  const [worst] = data.damage?.found ?? [];
  return worst ? damageInWords(data, worst) : data.isRunning ? "running" : data.damage ? "sound" : "not checked";
}

/** Raft prefers the log whose last entry has the higher term, and then the longer one. */
function furthestAhead(members: readonly Member[]): Block[] {
  const read = members.flatMap(({ label, data }) => (data?.wal && data.damage ? { label, data, ...data.wal } : []));
  read.sort((a, b) => b.lastTerm - a.lastTerm || b.lastIndex - a.lastIndex);
  if (read.length < 2 || read.some(({ data }) => data.isRunning)) return [];
  const sound = read.filter(({ data }) => data.damage?.found.every(({ kind }) => kind === "wal-torn-tail"));
  const [best] = sound;
  const ahead = sound.filter(({ lastTerm, lastIndex }) => lastTerm === best?.lastTerm && lastIndex === best.lastIndex);
  const names = listInWords(ahead.map(({ label }) => label));
  const verdict = !best
    ? "Every one of these folders is damaged."
    : `${sound.length < read.length ? "Of the sound folders, " : ""}${names} ${ahead.length > 1 ? "are equally far" : "is furthest"} ahead, at entry ${best.lastIndex} of term ${best.lastTerm}.`;
  const rows = read.map(({ label, data, lastTerm, lastIndex, commitIndex }) => [
    label,
    ...[lastTerm, lastIndex, commitIndex, data.header?.appliedIndex ?? "?", data.contents?.revision ?? "?"].map(String),
    conditionInWords(data),
  ]);
  const unread = uniq(read.flatMap(({ data }) => storedVotersOf(data))).filter(
    (id) => !read.some(({ data }) => data.id === id),
  );
  const caveat =
    unread.length > 0
      ? ` No folder was given for ${countOf(unread.length, "other voter")}, which may be further ahead.`
      : "";
  const head = ["member", "term", "last entry", "committed", "applied", "revision", "folder"];
  return section("Which member is furthest ahead", [
    paragraph(
      `${verdict}${best ? " If the cluster has to be rebuilt from one member, that loses least." : ""}${caveat}`,
    ),
    { type: "table", head, rows, rightAligned: [1, 2, 3, 4, 5] },
  ]);
}

function membersInWords({ header }: DataFolder): string {
  const names = (header?.members ?? []).map(
    ({ id, name, isLearner }) => `${name ?? id}${isLearner ? " (a learner)" : ""}`,
  );
  return names.length > 1
    ? `The members are ${listInWords(names.sort())}`
    : names.map((name) => `The only member is ${name}`).join("");
}

function folderNotes(members: readonly Member[]): string[] {
  const folders = members.flatMap(({ label, data }) => (data ? { label, data } : []));
  const lists = groupBy(
    folders.filter(({ data }) => data.damage && membersInWords(data)),
    ({ data }) => membersInWords(data),
  );
  const isAgreed = Object.keys(lists).length === 1;
  return [
    ...Object.entries(lists).map(
      ([list, alike]) =>
        `${list}${isAgreed ? "" : `, by the database of ${listInWords(alike.map(({ label }) => label))}`}.`,
    ),
    ...folders.flatMap(({ label, data: { path, header, problem, wal, damage, isBackup } }) =>
      compact([
        problem && `The data folder of ${label}, ${path}, was not read: ${problem}.`,
        damage && !wal && !isBackup && `${path} has no WAL. If --wal-dir moves it, put a link to it at member/wal.`,
        header?.alarms.length &&
          `${label} holds the alarm ${listInWords(header.alarms)}${isBackup ? ", which a restore brings back" : ""}.`,
      ]),
    ),
  ];
}

/** The opening of a report on data folders or a backup alone, in which nothing grave was found. */
export function dataOnlyOpening({ members, incidents }: ClusterDiagnosis, prefix: string): Block[] {
  const title = members.every(({ data }) => data?.isBackup)
    ? "SOUND BACKUP"
    : incidents.length > 0
      ? "NO LASTING DAMAGE"
      : "NO DAMAGE";
  const sentences = incidents.length > 0 ? incidents.map(({ worst }) => worst.summary) : [soundDataInWords(members)];
  return [{ type: "heading", level: 1, text: prefix + title, severity: "none" }, ...sentences.map(paragraph)];
}

/** Who writes, and what is stored. Nothing if neither a data folder nor an audit log was read. */
export function dataBlocks(state: State, members: readonly Member[], nowMs: number): Block[] {
  const walked = maxBy(
    members.filter(({ data }) => data?.contents),
    ({ data }) => Number(data?.contents?.accuracy !== "partial") * 2 ** 52 + (data?.contents?.revision ?? 0),
  );
  const writers = members.every(({ data }) => data?.isBackup) ? [] : writerBlocks(writesIn(state, members, null));
  return [
    ...furthestAhead(members),
    ...section("Who writes", writers.length > 0 ? [...writers, ...growthBlocks(members, nowMs)] : []),
    ...section("What is stored", [...storedBlocks(walked), ...bullets(folderNotes(members))]),
  ];
}
