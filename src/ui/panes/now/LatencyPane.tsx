import { Box } from "ink";
import type { ReactElement } from "react";
import type { Member } from "../../../store/selectors/members.ts";
import { latencyIn, type Series } from "../../../store/selectors/windows.ts";
import { SECOND_MS } from "../../../text/format.ts";
import type { Mark } from "../../../wording/events.ts";
import { thresholdOf } from "../../../wording/incidents.ts";
import { MARK_ORDER, MARKS, marksIn } from "../../chart/marks.ts";
import { latencyScale, type Scale } from "../../chart/scale.ts";
import { seenColumns, withGaps } from "../../chart/seen.ts";
import { steadyPeriod, windowAxis } from "../../chart/time-axis.ts";
import { higherOf, waitsIn } from "../../chart/waits.ts";
import { Chart, type Columns, LABEL_WIDTH } from "../../components/Chart.tsx";
import { LogText, Phrases } from "../../components/LogText.tsx";
import { type Frame, innerSize, Pane } from "../../components/Pane.tsx";
import { Sparkline } from "../../components/Sparkline.tsx";
import { dim } from "../../components/tones.ts";
import { definePane } from "../define-pane.ts";
import type { LoadSeries } from "../load/series.ts";
import { measuredSeries, WAL_FSYNC } from "../load/series.ts";
import { slowFigure } from "../members/member-row.ts";

export interface Spark {
  readonly columnsMs: Columns;
  readonly count: number;
  readonly maxMs: number;
}

export interface LatencyProps {
  readonly frame: Frame;
  readonly window: string;
  readonly note: string;
  readonly scale: Scale;
  /** For the chart: the whole length of the slowest request in flight. */
  readonly slowestMs: Columns;
  /** Reads and writes together. */
  readonly all: Spark;
  readonly reads: Spark;
  readonly writes: Spark;
  readonly applies: Spark;
  /** The 99th percentile of all WAL fsyncs, where metrics give it. */
  readonly fsync: LoadSeries | null;
  readonly marks: readonly (Mark | null)[];
  readonly axis: string;
}

/** etcd traces any request over 100 ms, whatever its threshold for warnings. */
const TRACE_THRESHOLD_MS = 100;
const LEAST_TOP_MS = 3000;
export const FIGURES_WIDTH = 18;
const MIN_CHART_ROWS = 3;
/** On a screen of this height or more, the chart stays however much the status box has to say. */
export const ROOM_FOR_CHART = 22;

export function SparkRow({
  label,
  spark,
  scale,
}: {
  readonly label: string;
  readonly spark: Spark;
  readonly scale: Scale;
}): ReactElement {
  return (
    <Box>
      <Box width={LABEL_WIDTH} flexShrink={0}>
        <LogText tone="dim">{label.padStart(LABEL_WIDTH - 1)}</LogText>
      </Box>
      <Sparkline values={spark.columnsMs} scale={scale} limit={SECOND_MS} />
      <Box marginLeft={1}>
        <Phrases>{slowFigure(spark, "none")}</Phrases>
      </Box>
    </Box>
  );
}

export function LatencyPane(props: LatencyProps): ReactElement {
  const { frame, window, note, scale, slowestMs, all, reads, writes, applies, fsync, marks, axis } = props;
  const sparkScale = { floor: 0, top: Math.max(SECOND_MS, all.maxMs) };
  const { width, height } = innerSize(frame);
  if (frame.height === 1)
    return (
      <Box paddingLeft={1} width={frame.width} flexShrink={0}>
        <SparkRow label="slow" spark={all} scale={sparkScale} />
      </Box>
    );
  const hasFsync = fsync !== null && height >= 6;
  const rest = height - Number(hasFsync);
  const hasApplies = rest >= 9 || (applies.count > 0 && rest >= 8);
  // The line chart comes first, and the sparklines share what it leaves.
  const sparkRows = height >= MIN_CHART_ROWS ? rest - MIN_CHART_ROWS : rest;
  const both = { reads, writes, ...(hasApplies ? { apply: applies } : {}) };
  const sparks: Readonly<Record<string, Spark>> = sparkRows > 1 ? both : sparkRows === 1 ? { slow: all } : {};
  const spare = rest - Object.keys(sparks).length;
  // The title names the window, so the labels of the time axis give way to the chart.
  const chartRows = spare > MIN_CHART_ROWS + 1 ? spare - 1 : spare;
  const hasLegend = width - LABEL_WIDTH - marks.length >= FIGURES_WIDTH;
  return (
    <Pane frame={frame} title={`apply latency, ${window}`} notes={[note]}>
      {chartRows >= MIN_CHART_ROWS && (
        <Box height={chartRows} columnGap={1}>
          <Chart columnsMs={slowestMs} scale={scale} rows={chartRows} marks={marks} />
          <Box flexDirection="column" justifyContent="flex-end">
            {MARK_ORDER.filter((mark) => hasLegend && marks.includes(mark))
              .slice(0, chartRows)
              .map((mark) => (
                <Phrases key={mark}>{[MARKS[mark], dim(` ${MARKS[mark].meaning}`)]}</Phrases>
              ))}
          </Box>
        </Box>
      )}
      {Object.entries(sparks).map(([label, spark]) => (
        <SparkRow key={label} label={label} spark={spark} scale={sparkScale} />
      ))}
      {hasFsync && (
        <Box columnGap={1}>
          <LogText tone="dim">{"fsync".padStart(LABEL_WIDTH - 1)}</LogText>
          <Sparkline values={fsync.values} scale={{ floor: 0, top: fsync.top }} limit={fsync.limit} />
          <Phrases>{[dim("peak "), fsync.peak]}</Phrases>
        </Box>
      )}
      <Box paddingLeft={LABEL_WIDTH}>
        <LogText tone="dim">{axis}</LogText>
      </Box>
    </Pane>
  );
}

/** Before 3.5 a transaction is logged only if its own apply was slow, not if it waited for raft. */
function hidesWrites({ version }: Member): boolean {
  return /^3\.[0-4]\./.test(version ?? "");
}

export const latencyPane = definePane({
  title: "latency",
  rows: ({ size }) => [
    size.height < ROOM_FOR_CHART ? 0 : MIN_CHART_ROWS + 1,
    size.height < 20 ? 2 : 6,
    Math.max(8, Math.floor(size.height * 0.3)),
  ],
  select(scene, { width }) {
    const { members } = scene;
    const columns = Math.max(4, width - LABEL_WIDTH - (width >= 36 ? FIGURES_WIDTH : 0));
    const period = steadyPeriod(scene, columns);
    const latency = latencyIn(members, period, columns);
    const { reads, writes, applies } = latency;
    const waits = waitsIn(members, period, latency);
    const seen = seenColumns(scene, period, columns);
    const spark = (columnsMs: readonly number[], ...series: Series[]): Spark => ({
      columnsMs: withGaps(columnsMs, seen),
      count: series.reduce((count, { extent }) => count + extent.count, 0),
      maxMs: Math.max(...series.map(({ extent }) => extent.maxMs)),
    });
    const all = spark(higherOf(waits.reads, waits.writes), reads, writes);
    const floorMs = Math.min(TRACE_THRESHOLD_MS, ...members.map(({ thresholdMs }) => thresholdMs));
    return {
      props: {
        window: scene.window.title,
        note: members.some(hidesWrites)
          ? "this version logs few slow writes"
          : `etcd logs only over ${thresholdOf(members)}`,
        scale: latencyScale(floorMs, LEAST_TOP_MS, all.maxMs),
        slowestMs: withGaps(higherOf(reads.columnsMs, writes.columnsMs), seen),
        all,
        reads: spark(waits.reads, reads),
        writes: spark(waits.writes, writes),
        applies: spark(applies.columnsMs, applies),
        fsync: measuredSeries(scene, WAL_FSYNC, period, columns),
        marks: marksIn(members, period, columns),
        axis: windowAxis(scene, period, columns),
      },
    };
  },
  Component: LatencyPane,
});
