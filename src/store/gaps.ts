import type { Gap, GapEvent } from "../parse/events.ts";
import { pushKeepingGravest } from "./capped.ts";

export type { Gap, GapEvent };

const MAX_GAPS = 200;

/** Lines are missing because of it. A log is caught up with after any other gap. */
export function isLoss({ why, toMs }: Gap): boolean {
  return why === "lines-dropped" || toMs === null;
}

/** Without those that were over before `--since`. */
export function gapsSince(gaps: readonly Gap[], sinceMs: number | null): Gap[] {
  return gaps.filter(({ toMs }) => toMs === null || toMs >= (sinceMs ?? 0));
}

export function reduceGap(gaps: Gap[], { type: _, ...gap }: GapEvent): void {
  const open = gaps.findLast(({ source, why, toMs }) => source === gap.source && why === gap.why && toMs === null);
  if (open) open.toMs = gap.toMs;
  else pushKeepingGravest(gaps, gap, MAX_GAPS, ({ fromMs, toMs }) => (toMs ?? Number.POSITIVE_INFINITY) - fromMs);
}
