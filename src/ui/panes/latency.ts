import { thresholdOf } from "../../diagnose/wording.ts";
import type { Member } from "../../store/members.ts";
import { latencyIn, type Period, type Series } from "../../store/windows.ts";
import { marksIn } from "../chart/marks.ts";
import { type Columns, LABEL_WIDTH, label, plot, sparkline } from "../chart/plot.ts";
import { scaleFor } from "../chart/scale.ts";
import { axisLine, columnStartMs, steadyPeriod, ticksOf } from "../chart/time-axis.ts";
import { dim, fit, gap, type Line, span } from "../line.ts";
import type { Scene, Size } from "../scene.ts";
import { latencySpan } from "../tones.ts";
import type { Picture } from "./pane.ts";

/** etcd traces any request over 100 ms, whatever its threshold for warnings. */
const TRACE_THRESHOLD_MS = 100;
const LEAST_TOP_MS = 3000;
const FIGURES_WIDTH = 17;
const MIN_PLOT_ROWS = 3;

/** Before the log begins and while no process runs, silence is not quiet. */
function wasRunning(members: readonly Member[], fromMs: number, toMs: number): boolean {
  return members.some(({ runs }) =>
    runs.some(
      (run, index) => run.first.atMs <= toMs && (run.lastMs >= fromMs || (index === runs.length - 1 && !run.end)),
    ),
  );
}

function withGaps(columnsMs: readonly number[], members: readonly Member[], period: Period): Columns {
  const startOf = (column: number): number => columnStartMs(period, columnsMs.length, column);
  return columnsMs.map((ms, column) =>
    ms > 0 || wasRunning(members, startOf(column), startOf(column + 1)) ? ms : null,
  );
}

function figures({ extent }: Series): Line {
  return extent.count === 0 ? [dim("none")] : [span(String(extent.count)), dim(", max "), latencySpan(extent.maxMs)];
}

export function latencyPicture(scene: Scene, { width, height }: Size): Picture {
  const { members, window } = scene;
  const side = width >= 60 ? FIGURES_WIDTH : 0;
  const columns = Math.max(4, width - LABEL_WIDTH - side);
  const period = steadyPeriod(scene, columns);
  const { reads, writes, applies } = latencyIn(members, period, columns);
  const floorMs = Math.min(TRACE_THRESHOLD_MS, ...members.map(({ thresholdMs }) => thresholdMs));
  const scale = scaleFor(floorMs, LEAST_TOP_MS, Math.max(reads.extent.maxMs, writes.extent.maxMs));
  const marks = marksIn(members, period, columns);
  const beside = (line: Line, extra: Line = []): Line => (side > 0 ? [...line, gap(1), ...fit(extra, side - 1)] : line);

  const sparks = (
    [
      ["read", reads],
      ["write", writes],
      ["apply", applies],
    ] as const
  ).map(([name, series]) =>
    beside([label(name), ...sparkline(withGaps(series.columnsMs, members, period), scale)], figures(series)),
  );
  const plotRows = height - sparks.length - 1;
  const worst = reads.columnsMs.map((ms, column) => Math.max(ms, writes.columnsMs[column] ?? 0));
  const chart = plotRows < MIN_PLOT_ROWS ? [] : plot(withGaps(worst, members, period), scale, plotRows, marks.cells);
  return {
    title: `apply latency, ${window.title}`,
    note: `etcd logs only over ${thresholdOf(members)}`,
    lines: [
      ...chart.map((line, index) => beside(line, marks.legend[index])),
      ...sparks,
      [gap(LABEL_WIDTH), ...axisLine(ticksOf(scene, period, columns), columns)],
    ],
  };
}
