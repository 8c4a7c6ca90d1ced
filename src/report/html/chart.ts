import { scaleLinear, scaleLog, scaleUtc } from "d3-scale";
import { area, curveStepAfter } from "d3-shape";
import { DAY_MS, formatClock, formatDateTime, formatSpan, MINUTE_MS, SECOND_MS } from "../../text/format.ts";
import type { Band, Chart, Columns, Plot } from "../document.ts";
import { period } from "../sections/when.ts";
import { type InLane, inLanes, type Stretch } from "./lanes.ts";
import { html, type Markup } from "./markup.ts";

/** Shapes are drawn in a square that stretches to any width. Labels are HTML, so that they stay readable on a phone. */
const SIZE = 100;
const LEAST_TOP_MS = 10 * SECOND_MS;
/** Of the axis, in percent. */
const LEAST_BAND_WIDTH = 0.4;
const LABELLED_BAND_WIDTH = 8;
/** As many as the style has. */
const COLOURS = 5;

type Scale = (value: number) => number;

const round = (value: number): string => value.toFixed(2);

function placed(band: Band, x: Scale): Band & Stretch {
  const width = Math.max(LEAST_BAND_WIDTH, x(band.endMs) - x(band.startMs));
  const left = Math.min(x(band.startMs), SIZE - width);
  return { ...band, left, right: left + width };
}

const styleOf = ({ left, right }: Stretch): string => `left:${round(left)}%;width:${round(right - left)}%`;

function bandOf(band: Band & Stretch, isLabelled: boolean): Markup {
  const { label, severity, left, right } = band;
  return html`<span class="band ${severity ?? "leader"}" style="${styleOf(band)}" title="${label}">${isLabelled && right - left >= LABELLED_BAND_WIDTH && label}</span>`;
}

function bandsOf(bands: readonly Band[], x: Scale, isLabelled: boolean): Markup[] {
  return bands.map((band) => bandOf(placed(band, x), isLabelled));
}

/** Incidents overlap, and a short one is narrower than its name. */
function lanesOf(bands: readonly Band[], x: Scale): Markup[] {
  const labelOf = ({ item, label }: InLane<Band & Stretch>): Markup | null =>
    label &&
    html`<span class="name ${item.severity ?? ""}${label.left < item.left ? " before" : ""}" style="${styleOf(label)}">${item.label}</span>`;
  return inLanes(bands.map((band) => placed(band, x))).map(
    (lane) =>
      html`<div class="lane">${lane.map(({ item }) => bandOf(item, false))}${lane.flatMap((one) => labelOf(one) ?? [])}</div>`,
  );
}

function peakOf(columns: Columns): number {
  return Math.max(0, ...columns.map((value) => value ?? 0));
}

function shapeOf(columns: Columns, y: Scale): { readonly filled: string; readonly outline: string } {
  // A step needs a point at its far edge too, and before a gap that point ends the shape.
  const points = columns.flatMap((value, at) =>
    value === null ? [null] : [[at, value], ...(columns[at + 1] == null ? [[at + 1, value]] : [])],
  );
  const shape = area<number[] | null>()
    .defined((point) => point !== null)
    .curve(curveStepAfter)
    .digits(2)
    .x((point) => ((point?.[0] ?? 0) * SIZE) / columns.length)
    .y0(SIZE)
    .y1((point) => y(point?.[1] ?? 0));
  return { filled: shape(points) ?? "", outline: shape.lineY1().digits(2)(points) ?? "" };
}

function drawing(title: string, paths: readonly Markup[]): Markup {
  return html`<svg viewBox="0 0 ${SIZE} ${SIZE}" preserveAspectRatio="none" role="img" aria-label="${title}">${paths}</svg>`;
}

function latencyPlot({ latency, thresholdMs }: Chart, shading: readonly Markup[]): Markup {
  const peak = peakOf(latency);
  const topMs = Math.max(LEAST_TOP_MS, peak);
  const y = scaleLog([thresholdMs / 2, topMs * 3], [SIZE, 0]).clamp(true);
  const rules = [100, 1e3, 1e4, 1e5, 1e6]
    .filter((ms) => ms >= thresholdMs && ms <= topMs)
    .map((ms) => html`<span class="rule" style="top:${round(y(ms))}%"><i>${formatSpan(ms)}</i></span>`);
  const path = html`<path class="filled" d="${shapeOf(latency, y).filled}"/>`;
  return html`<div class="caption">slowest request <span>${peak > 0 ? `peak ${formatSpan(peak)}` : "none logged"}</span></div>
<div class="plot main">${shading}${rules}${drawing("slowest request", [path])}</div>`;
}

function measuredPlot({ title, format, members }: Plot, shading: readonly Markup[]): Markup {
  const y = scaleLinear([0, Math.max(...members.map(({ columns }) => peakOf(columns))) * 1.1 || 1], [SIZE, 0]);
  const peaks = members.map(
    ({ label, index, columns }) =>
      html` <span class="member${index % COLOURS}">${label} ${format(peakOf(columns))}</span>`,
  );
  const paths = members.map(
    ({ index, columns }) => html`<path class="member${index % COLOURS}" d="${shapeOf(columns, y).outline}"/>`,
  );
  return html`<div class="caption">${title} <span>peak</span>${peaks}</div>
<div class="plot">${shading}${drawing(title, paths)}</div>`;
}

export function chartHtml(chart: Chart): Markup {
  const { startMs, endMs, thresholdMs, measured, incidents, leaders, isWhole } = chart;
  const time = scaleUtc([startMs, endMs], [0, SIZE]).clamp(true);
  const shading = bandsOf(incidents, time, false);
  const stamp = (ms: number): string =>
    endMs - startMs > 2 * DAY_MS
      ? formatDateTime(ms).slice(5, 10)
      : formatClock(ms).slice(0, endMs - startMs > 10 * MINUTE_MS ? 5 : 8);
  const ticks = time.ticks(4).filter((tick) => time(tick) > 3 && time(tick) < SIZE - 3);
  return html`<figure>
${incidents.length > 0 && html`<div class="caption">incidents</div>${lanesOf(incidents, time)}`}
${latencyPlot(chart, shading)}
${measured.map((plot) => measuredPlot(plot, shading))}
${leaders.length > 0 && html`<div class="caption">leader</div><div class="strip">${bandsOf(leaders, time, true)}</div>`}
<div class="axis">${ticks.map((tick) => html`<span style="left:${round(time(tick))}%">${stamp(tick.getTime())}</span>`)}</div>
<figcaption>${isWhole ? "The whole log" : "Around the incident"}, ${period(startMs, endMs)}. etcd logs only requests over ${formatSpan(thresholdMs)}.</figcaption>
</figure>`;
}
