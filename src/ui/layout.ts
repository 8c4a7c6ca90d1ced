import type { Size } from "./scene.ts";
import type { PaneId } from "./view.ts";

/** Room for one pane at a time: the one that has the focus, or else the first. */
export interface Slot extends Size {
  readonly panes: readonly PaneId[];
}

/** Stacks of slots, side by side. */
export type Band = readonly (readonly Slot[])[];

export interface Needs {
  readonly members: number;
  readonly hasMetrics: boolean;
  /** The start-up checklist stands in for the chart, and matters more than any list. */
  readonly isStarting: boolean;
  /** The log's own chart would be empty. */
  readonly isQuiet: boolean;
}

export const COLUMN_GAP = 2;
const WIDE = 110;
const LISTS: readonly PaneId[] = ["keys", "incidents", "members", "events"];
const MIN_CHART = 8;
const MAX_CHART = 19;
const MIN_LIST = 5;
const METRICS_HEIGHT = 9;

function slot(width: number, height: number, ...panes: PaneId[]): Slot {
  return { width, height, panes };
}

function halves(width: number, leftShare: number): [number, number] {
  const left = Math.round((width - COLUMN_GAP) * leftShare);
  return [left, width - COLUMN_GAP - left];
}

function chartsOf({ hasMetrics, isQuiet, isStarting }: Needs): PaneId[] {
  return !hasMetrics ? ["latency"] : isQuiet && !isStarting ? ["metrics", "latency"] : ["latency", "metrics"];
}

function narrow({ width, height }: Size, needs: Needs): Band[] {
  const raft = height < 10 ? 1 : height < 18 ? 2 : height < 26 ? 2 + Number(needs.members > 1) : 3;
  const rest = height - raft;
  const stack = [slot(width, raft, "raft")];
  if (rest < MIN_CHART + MIN_LIST) return [[[...stack, slot(width, rest, ...LISTS, ...chartsOf(needs))]]];
  const metrics = needs.hasMetrics && rest >= 2 * METRICS_HEIGHT + 9 ? METRICS_HEIGHT : 0;
  const chart = Math.min(
    MAX_CHART - 4,
    rest - MIN_LIST,
    needs.isStarting ? rest - metrics - MIN_LIST : Math.max(10, Math.round((rest - metrics) * 0.45)),
  );
  const lists = rest - metrics - chart;
  if (metrics > 0) stack.push(slot(width, chart, "latency"), slot(width, metrics, "metrics"));
  else stack.push(slot(width, chart, ...chartsOf(needs)));
  const second = lists >= 14 ? Math.round(lists * 0.4) : 0;
  if (second > 0) stack.push(slot(width, lists - second, "keys"), slot(width, second, ...LISTS.slice(1)));
  else stack.push(slot(width, lists, ...LISTS));
  return [[stack]];
}

function wide({ width, height }: Size, needs: Needs): Band[] {
  const [left, right] = halves(width, 0.57);
  const hasMembers = needs.members > 1 && height >= 24;
  const top = hasMembers ? Math.min(needs.members, 5) + 3 : height < 28 ? 2 + Number(needs.members > 1) : 3;
  const chart = Math.min(MAX_CHART, Math.max(10, Math.round((height - top) * 0.46)));
  const lists = height - top - chart;
  const [raftWidth, membersWidth] = halves(width, 0.34);
  const others = LISTS.slice(1).filter((pane) => pane !== "members" || !hasMembers);
  const incidents = Math.round(lists * 0.45);
  return [
    hasMembers ? [[slot(raftWidth, top, "raft")], [slot(membersWidth, top, "members")]] : [[slot(width, top, "raft")]],
    needs.hasMetrics && !needs.isStarting
      ? [[slot(left, chart, "latency")], [slot(right, chart, "metrics")]]
      : [[slot(width, chart, "latency")]],
    [
      [slot(left, lists, "keys")],
      lists < 10
        ? [slot(right, lists, ...others)]
        : [slot(right, incidents, "incidents"), slot(right, lists - incidents, ...others.slice(1).reverse())],
    ],
  ];
}

/** A larger terminal shows more panes at once. A smaller one folds them into one slot, where Tab reaches each. */
export function layoutOf(size: Size, needs: Needs): Band[] {
  return size.width >= WIDE && size.height >= 18 ? wide(size, needs) : narrow(size, needs);
}

/** Every list, and then each chart that shares its slot. */
export function tabOrder(bands: readonly Band[]): PaneId[] {
  const hidden = bands.flat(2).flatMap(({ panes }) => panes.slice(1));
  return [...LISTS, ...hidden.filter((pane) => !LISTS.includes(pane))];
}
