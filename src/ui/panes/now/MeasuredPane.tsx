import { plot } from "asciichart";
import { Box } from "ink";
import type { ReactElement } from "react";
import { latencyIn } from "../../../store/selectors/windows.ts";
import { formatSpan, SECOND_MS } from "../../../text/format.ts";
import type { Mark } from "../../../wording/events.ts";
import { MARKS, marksIn } from "../../chart/marks.ts";
import { seenColumns, withGaps } from "../../chart/seen.ts";
import { steadyPeriod, windowAxis } from "../../chart/time-axis.ts";
import { higherOf } from "../../chart/waits.ts";
import { type Columns, LABEL_WIDTH } from "../../components/Chart.tsx";
import { LogText, Phrases } from "../../components/LogText.tsx";
import { type Frame, Pane } from "../../components/Pane.tsx";
import { dim, type Phrase, type Tone } from "../../components/tones.ts";
import { definePane } from "../define-pane.ts";
import { APPLY, measuredSeries, WAL_FSYNC } from "../load/series.ts";
import { FIGURES_WIDTH, latencyPane, type Spark, SparkRow } from "./LatencyPane.tsx";

/** One figure over time, as the row that each column falls on. Rows, unlike times, seldom change on a calm screen. */
interface Curve {
  readonly name: string;
  readonly levels: Columns;
  /** From this row up it is over etcd's published limit. */
  readonly warnsFrom: number;
  readonly peak: Phrase;
}

interface MeasuredProps {
  readonly frame: Frame;
  readonly window: string;
  /** One for each row of the chart, from the lowest. */
  readonly labels: readonly string[];
  readonly fsync: Curve | null;
  readonly apply: Curve | null;
  readonly marks: readonly (Mark | null)[];
  /** The requests that were slow enough to be logged, if there are any. */
  readonly slow: Spark | null;
  readonly axis: string | null;
}

/** The fsync is a line and the apply is dots, so that they are told apart without colour. */
const DOT = "·";

function lineOf({ levels }: Curve, top: number): string[] {
  // asciichart takes no gaps, so each is filled with the value after it, and blanked again.
  const filled = levels.map((level, column) => level ?? levels.slice(column).find((next) => next !== null) ?? 0);
  const drawn = plot([filled[0] ?? 0, ...filled], { min: 0, max: top, height: top, offset: 2, format: () => " " });
  return drawn.split("\n").reverse();
}

function chartRows({ labels, fsync, apply, marks }: MeasuredProps): Phrase[][] {
  const line = fsync && lineOf(fsync, labels.length - 1);
  const toneOf = ({ warnsFrom }: Curve, level: number, usual: Tone): Tone => (level >= warnsFrom ? "warning" : usual);
  const cell = (level: number, column: number): Phrase => {
    const mark = level === 0 ? marks[column] : null;
    const stroke = fsync?.levels[column] === null ? " " : (line?.[level]?.[column + 2] ?? " ");
    if (mark) return MARKS[mark];
    if (fsync && stroke !== " ") return { text: stroke, tone: toneOf(fsync, level, "accent") };
    return apply?.levels[column] === level ? { text: DOT, tone: toneOf(apply, level, "plain") } : { text: " " };
  };
  const key = (curve: Curve | null, sample: Phrase): Phrase[][] =>
    curve ? [[sample, dim(` ${curve.name} `), curve.peak]] : [];
  const legend = [[dim(" peaks:")], ...key(fsync, { text: " ─", tone: "accent" }), ...key(apply, { text: ` ${DOT}` })];
  return labels
    .map((label, level) => [
      dim(`${label.padStart(LABEL_WIDTH - 2)} ┤`),
      ...marks.map((_, column) => cell(level, column)),
    ])
    .reverse()
    .map((row, place) => [...row, ...(legend[place] ?? [])]);
}

export function MeasuredPane(props: MeasuredProps): ReactElement {
  const { frame, window, fsync, apply, slow, axis } = props;
  const what = [apply && "apply", fsync && "fsync"].filter(Boolean).join(" and ");
  return (
    <Pane frame={frame} title={`${what} latency, ${window}`.trimStart()} notes={["p99, from etcd's metrics", "p99"]}>
      {chartRows(props).map((row, place) => (
        <Phrases key={place}>{row}</Phrases>
      ))}
      {slow && <SparkRow label="slow" spark={slow} scale={{ floor: 0, top: SECOND_MS }} />}
      {axis !== null && (
        <Box paddingLeft={LABEL_WIDTH}>
          <LogText tone="dim">{axis}</LogText>
        </Box>
      )}
    </Pane>
  );
}

/** A log axis whose rows are evenly spaced round times. The smallest bucket of etcd's apply histogram ends at 0.1 ms. */
const ROUND_MS = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000];
const LEAST_TOP_MS = 30;
const LEAST_MEASURED_ROWS = 3;

/** The times of the rows, from the lowest. Few rows take a power of ten each, and many take every round time. */
function rowsFor(peakMs: number, count: number): number[] {
  const wanted = Math.max(LEAST_TOP_MS, peakMs);
  const [top = ROUND_MS.length - 1] = ROUND_MS.flatMap((ms, index) => (ms >= wanted ? index : []));
  const step = count > 4 ? 1 : 2;
  const highest = Math.max(top + (top % step), step * (count - 1));
  return Array.from(
    { length: count },
    (_, level) => ROUND_MS[Math.min(ROUND_MS.length - 1, highest) - step * (count - 1 - level)] ?? 0,
  );
}

export const measuredPane = definePane({
  title: "latency",
  rows: (scene, width) => {
    const [, , most] = latencyPane.rows(scene, width);
    return [LEAST_MEASURED_ROWS, 6, Math.min(most, 9)];
  },
  select(scene, { width, height }) {
    const columns = Math.max(4, width - LABEL_WIDTH - FIGURES_WIDTH);
    const period = steadyPeriod(scene, columns);
    const [fsync = null, apply = null] = [WAL_FSYNC, APPLY].map((figure) =>
      measuredSeries(scene, figure, period, columns),
    );
    const { reads, writes } = latencyIn(scene.members, period, columns);
    const count = reads.extent.count + writes.extent.count;
    const slow: Spark | null =
      count > 0 && height > LEAST_MEASURED_ROWS
        ? {
            count,
            maxMs: Math.max(reads.extent.maxMs, writes.extent.maxMs),
            columnsMs: withGaps(higherOf(reads.columnsMs, writes.columnsMs), seenColumns(scene, period, columns)),
          }
        : null;
    const spare = height - Number(slow !== null);
    const hasAxis = spare > LEAST_MEASURED_ROWS + 1;
    const peakMs = Math.max(0, ...[fsync, apply].flatMap((series) => series?.values.map((ms) => ms ?? 0) ?? []));
    const rowsMs = rowsFor(peakMs, Math.max(2, spare - Number(hasAxis)));
    // A time is drawn on the nearest row, which changes at the geometric mean of two.
    const levelOf = (ms: number): number =>
      rowsMs.filter((row, level) => level > 0 && ms * ms >= row * (rowsMs[level - 1] ?? 0)).length;
    const curve = (name: string, series: typeof fsync): Curve | null =>
      series && {
        name,
        levels: series.values.map((ms) => (ms === null ? null : levelOf(ms))),
        warnsFrom: levelOf(series.limit ?? Number.POSITIVE_INFINITY) + 1,
        peak: series.peak,
      };
    return {
      props: {
        window: scene.window.title,
        labels: rowsMs.map((ms) => (ms < 1 ? `${ms}ms` : formatSpan(ms))),
        fsync: curve("fsync", fsync),
        apply: curve("apply", apply),
        marks: marksIn(scene.members, period, columns),
        slow,
        axis: hasAxis ? windowAxis(scene, period, columns) : null,
      },
    };
  },
  Component: MeasuredPane,
});
