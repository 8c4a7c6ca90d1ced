import { pushKeepingGravest } from "./capped.ts";

/** A time in which a source was not read, so that nothing can be concluded from its silence. */
export interface Gap {
  /** The source's name. */
  readonly source: string;
  /** The `--ssh` host whose logs it concerns, or null for this machine's. */
  readonly host: string | null;
  /** Set if it concerns only this stream of that host. */
  readonly streamKey: string | null;
  /**
   * The log of a source that was lost is caught up with once it is back, and so are all logs after etcdscope itself
   * was paused. Lines that were dropped are gone for good.
   */
  readonly why: "source-lost" | "paused" | "lines-dropped";
  /** A whole sentence, to show. */
  readonly message: string;
  /** On the log's clock. */
  readonly fromMs: number;
  /** Null while it lasts. */
  toMs: number | null;
}

/** An event whose `toMs` is null opens a gap, and a later one with the same source and reason ends it. */
export type GapEvent = Readonly<Gap> & { readonly type: "gap" };

const MAX_GAPS = 200;

export function reduceGap(gaps: Gap[], { type: _, ...gap }: GapEvent): void {
  const open = gaps.findLast(({ source, why, toMs }) => source === gap.source && why === gap.why && toMs === null);
  if (open) open.toMs = gap.toMs;
  else pushKeepingGravest(gaps, gap, MAX_GAPS, ({ fromMs, toMs }) => (toMs ?? Number.POSITIVE_INFINITY) - fromMs);
}
