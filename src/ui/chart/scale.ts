import { formatSpan } from "../../text/format.ts";

/** A log axis. Level 0 is "quiet", level 1 is `floorMs`, and the last level is `topMs`. */
export interface Scale {
  readonly floorMs: number;
  readonly topMs: number;
}

const ROUND_MS = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6];

export function scaleFor(floorMs: number, leastTopMs: number, maxMs: number): Scale {
  return { floorMs, topMs: ROUND_MS.find((ms) => ms >= Math.max(leastTopMs, maxMs)) ?? maxMs };
}

export function levelOf({ floorMs, topMs }: Scale, levels: number, ms: number): number {
  if (ms <= 0) return 0;
  const share = Math.log(Math.max(ms, floorMs) / floorMs) / Math.log(topMs / floorMs);
  return 1 + Math.round(Math.min(1, share) * (levels - 1));
}

/** The round value nearest to a level, if one falls on it. */
export function labelOf(scale: Scale, levels: number, level: number): string {
  if (level === 0) return "quiet";
  const exactMs = scale.floorMs * (scale.topMs / scale.floorMs) ** ((level - 1) / Math.max(1, levels - 1));
  const off = (ms: number): number => Math.abs(Math.log(ms / exactMs));
  const [nearest] = [scale.floorMs, ...ROUND_MS.filter((ms) => ms > scale.floorMs), scale.topMs]
    .filter((ms) => ms <= scale.topMs && levelOf(scale, levels, ms) === level)
    .sort((a, b) => off(a) - off(b));
  return nearest === undefined ? "" : formatSpan(nearest);
}
