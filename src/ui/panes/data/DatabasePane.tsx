import type { ReactElement } from "react";
import { damageInWords } from "../../../diagnose/data/damage.ts";
import { growthOf } from "../../../store/data/growth.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatBytes, HOUR_MS, listInWords } from "../../../text/format.ts";
import { forecastInWords, growthInWords, partsOfFile } from "../../../wording/data.ts";
import { nameOf } from "../../../wording/member-name.ts";
import { fitted, gap, phrasesWidth, separated } from "../../components/fit.ts";
import { Phrases } from "../../components/LogText.tsx";
import { type Frame, Pane } from "../../components/Pane.tsx";
import { dim, type Phrase, type Tone } from "../../components/tones.ts";
import type { Scene } from "../../scene/scene.ts";
import { definePane } from "../define-pane.ts";
import { shownMember } from "./shown-member.ts";

interface DatabaseProps {
  readonly frame: Frame;
  readonly title: readonly Phrase[];
  readonly note: string | null;
  readonly borderTone: Tone;
  readonly rows: readonly (readonly Phrase[])[];
}

/** One stretch of the bar. Each has a character of its own, so that it does not depend on colour. */
interface Segment {
  readonly name: string;
  readonly mark: string;
  readonly tone: Tone;
  /** What it takes of the file, and what its legend says, which for keys and values leaves out the pages' own share. */
  readonly fileBytes: number;
  readonly bytes: number;
}

export function DatabasePane({ frame, title, note, borderTone, rows }: DatabaseProps): ReactElement {
  return (
    <Pane frame={frame} title={title} notes={[note]} borderTone={borderTone}>
      {rows.map((row, place) => (
        <Phrases key={place}>{row}</Phrases>
      ))}
    </Pane>
  );
}

const segment = (name: string, mark: string, tone: Tone, fileBytes: number, bytes = fileBytes): Segment => ({
  name,
  mark,
  tone,
  fileBytes,
  bytes,
});

function segmentsOf({ data, database }: Member): Segment[] {
  const sizeBytes = database?.sizeBytes ?? 0;
  const contents = data?.contents;
  // A file that has shrunk was defragmented since the walk.
  if (contents && sizeBytes >= contents.sizeBytes * 0.95) {
    const { live, history, free } = partsOfFile(contents);
    const addedBytes = sizeBytes - contents.sizeBytes;
    return [
      segment("live", "█", "accent", live, contents.liveBytes),
      segment("history", "▓", "warning", history, contents.historyBytes),
      segment("free", "░", "plain", free),
      ...(addedBytes > sizeBytes / 50 ? [segment("since", "+", "plain", addedBytes)] : []),
    ];
  }
  const inUseBytes = database?.inUseBytes ?? null;
  if (inUseBytes === null) return [segment("size", "█", "accent", sizeBytes)];
  return [
    segment("in use", "█", "accent", inUseBytes),
    segment("free", "░", "plain", Math.max(0, sizeBytes - inUseBytes)),
  ];
}

/** The bar's full width is the quota. Below a tenth of that the parts would not show, so it is then the file. */
function bar(segments: readonly Segment[], fullBytes: number, width: number): Phrase[] {
  let [sum, drawn] = [0, 0];
  const cells = segments.map(({ mark, tone, fileBytes }): Phrase => {
    sum += fileBytes;
    const count = Math.min(width, Math.round((sum / fullBytes) * width)) - drawn;
    drawn += count;
    return { text: mark.repeat(count), tone };
  });
  return [...cells, dim("·".repeat(width - drawn))];
}

function legend(segments: readonly Segment[], { data }: Member, width: number): Phrase[] {
  const parts = segments.map(({ name, mark, tone, bytes }) => [
    { text: mark, tone },
    { text: ` ${name} ${formatBytes(bytes)}` },
  ]);
  const left = separated(parts, gap(2));
  // What was written since the walk may be live data, so much of it makes the estimate worthless.
  const sinceBytes = segments.find(({ name }) => name === "since")?.bytes ?? 0;
  const afterBytes = segments.length > 2 ? (data?.contents?.afterCompactAndDefragBytes ?? 0) : 0;
  const after = afterBytes > 4 * sinceBytes ? formatBytes(afterBytes) : null;
  const right = (after ? [`compact and defrag: to ${after}`, `compact+defrag: ${after}`, `needs ${after}`] : []).find(
    (text) => phrasesWidth(left) + text.length + 2 <= width,
  );
  return right ? [...left, gap(width - phrasesWidth(left) - right.length), dim(right)] : fitted(left, width);
}

function troubleOf({ data }: Member): string | null {
  const [damage] = data?.damage?.found ?? [];
  if (data && damage?.stopsEtcd) return `DAMAGED: ${damageInWords(data, damage)}`;
  return data?.header?.alarms.length ? `${listInWords(data.header.alarms)} alarm` : null;
}

function selectDatabase(scene: Scene, width: number): Omit<DatabaseProps, "frame"> {
  const member = shownMember(scene);
  const trouble = member && troubleOf(member);
  const name: Phrase = {
    text: member && scene.diagnosis.members.length > 1 ? `database of ${nameOf(scene.diagnosis, member)}` : "database",
    tone: "bold",
  };
  if (!member?.database) {
    const row: Phrase = trouble ? { text: trouble, tone: "failure" } : dim("Its size is not known.");
    return { title: [name], note: null, borderTone: trouble ? "failure" : "dim", rows: [fitted([row], width)] };
  }
  const { quotaBytes, database } = member;
  const growth = growthOf(member, scene.diagnosis.nowMs);
  const forecast = trouble ? null : forecastInWords(growth);
  const isShort =
    database.sizeBytes >= 0.8 * (quotaBytes ?? Number.POSITIVE_INFINITY) || (growth?.leftMs ?? HOUR_MS) < HOUR_MS;
  const tone = trouble ? "failure" : isShort ? "warning" : "plain";
  const segments = segmentsOf(member);
  const isTiny = quotaBytes !== null && database.sizeBytes < quotaBytes / 10;
  const size = ` ${formatBytes(database.sizeBytes)}${quotaBytes ? ` of ${formatBytes(quotaBytes)}` : ""}`;
  return {
    title: [
      name,
      { text: size, tone: "bold" },
      { text: (trouble ?? forecast) ? `, ${trouble ?? forecast}` : "", tone },
    ],
    note: growth && growthInWords(growth),
    borderTone: tone === "plain" ? "dim" : tone,
    rows: [
      !isTiny
        ? bar(segments, Math.max(quotaBytes ?? 1, database.sizeBytes), width)
        : [dim("the file "), ...bar(segments, database.sizeBytes || 1, Math.max(0, width - "the file ".length))],
      legend(segments, member, width),
    ],
  };
}

export const databasePane = definePane({
  title: "database",
  rows: (scene) => (shownMember(scene)?.database ? [0, 2, 2] : [0, 1, 1]),
  select: (scene, { width }) => ({ props: selectDatabase(scene, width) }),
  Component: DatabasePane,
});
