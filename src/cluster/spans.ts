/** Intervals of time, and histories that are made of them. A history covers all time, oldest span first, with no holes. */

export interface Interval {
  readonly startMs: number;
  readonly endMs: number;
}

/** The end of whatever is still going on. */
export const FOREVER = Number.POSITIVE_INFINITY;

export function isWithin(atMs: number, fromMs: number, toMs: number): boolean {
  return atMs >= fromMs && atMs <= toMs;
}

export function overlaps(one: Interval, other: Interval): boolean {
  return one.startMs <= other.endMs && other.startMs <= one.endMs;
}

/** Items whose intervals overlap, or lie within `gapMs` of each other, oldest first. */
export function groupByTime<Item>(
  items: readonly Item[],
  intervalOf: (item: Item) => Interval,
  gapMs: number,
): (Interval & { readonly items: Item[] })[] {
  const groups: { startMs: number; endMs: number; items: Item[] }[] = [];
  for (const item of items.toSorted((a, b) => intervalOf(a).startMs - intervalOf(b).startMs)) {
    const { startMs, endMs } = intervalOf(item);
    const last = groups.at(-1);
    if (last && startMs <= last.endMs + gapMs) {
      last.items.push(item);
      last.endMs = Math.max(last.endMs, endMs);
    } else groups.push({ startMs, endMs, items: [item] });
  }
  return groups;
}

/** How many of the items, which are sorted by `timeOf`, are at or before a time. */
export function countUpTo<Item>(items: readonly Item[], atMs: number, timeOf: (item: Item) => number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(items[middle] as Item) <= atMs) low = middle + 1;
    else high = middle;
  }
  return low;
}

const startOf = ({ startMs }: Interval): number => startMs;

export function spanAt<Span extends Interval>(history: readonly Span[], atMs: number): Span {
  return history[Math.max(0, countUpTo(history, atMs, startOf) - 1)] as Span;
}

/** The spans that share some time with an interval. */
export function spansIn<Span extends Interval>(history: readonly Span[], { startMs, endMs }: Interval): Span[] {
  const from = Math.max(0, countUpTo(history, startMs, startOf) - 1);
  const spans = history.slice(from, countUpTo(history, endMs, startOf));
  return spans.length > 1 && spans.at(-1)?.startMs === endMs ? spans.slice(0, -1) : spans;
}

/**
 * Lays claims over a history. `revise` gives what a span becomes while a claim holds, or null to leave it as it is.
 * Where two claims overlap, the earlier one ends as the later one begins.
 */
export function overlay<Span extends Interval, Claim extends Interval>(
  history: readonly Span[],
  claims: readonly Claim[],
  revise: (span: Span, claim: Claim) => Partial<Span> | null,
): readonly Span[] {
  if (claims.length === 0) return history;
  const sorted = claims.toSorted((a, b) => a.startMs - b.startMs);
  const revised: Span[] = [];
  let next = 0;
  for (const span of history) {
    let doneMs = span.startMs;
    for (let claim = sorted[next]; claim && claim.startMs < span.endMs; claim = sorted[++next]) {
      const claimEndMs = Math.min(claim.endMs, sorted[next + 1]?.startMs ?? FOREVER);
      const [startMs, endMs] = [Math.max(claim.startMs, doneMs), Math.min(claimEndMs, span.endMs)];
      const change = startMs < endMs ? revise(span, claim) : null;
      if (change) {
        if (doneMs < startMs) revised.push({ ...span, startMs: doneMs, endMs: startMs });
        revised.push({ ...span, ...change, startMs, endMs });
        doneMs = endMs;
      }
      if (claimEndMs > span.endMs) break;
    }
    if (doneMs < span.endMs) revised.push(doneMs === span.startMs ? span : { ...span, startMs: doneMs });
  }
  return revised;
}

/** A stretch of a history in which every span meets some test. */
export interface Episode<Span> extends Interval {
  readonly first: Span;
  readonly last: Span;
  readonly spans: readonly Span[];
}

export function episodesOf<Span extends Interval>(
  history: readonly Span[],
  test: (span: Span) => boolean,
): Episode<Span>[] {
  return groupByTime(history.filter(test), (span) => span, 0).map(({ startMs, endMs, items }) => ({
    startMs,
    endMs,
    first: items[0] as Span,
    last: items.at(-1) as Span,
    spans: items,
  }));
}

/** Returns a function that finds the items that share some time with an interval, in their order here, without trying each. */
export function indexByTime<Item>(
  items: readonly Item[],
  intervalOf: (item: Item) => Interval,
): (interval: Interval) => Item[] {
  const sorted = items
    .map((item, place) => {
      const { startMs, endMs } = intervalOf(item);
      return { startMs, endMs, item, place };
    })
    .sort((a, b) => a.startMs - b.startMs);
  let latestMs = Number.NEGATIVE_INFINITY;
  const latestEndsMs = sorted.map(({ endMs }) => {
    latestMs = Math.max(latestMs, endMs);
    return latestMs;
  });
  return ({ startMs, endMs }) =>
    sorted
      .slice(countUpTo(latestEndsMs, startMs - 1, Number), countUpTo(sorted, endMs, startOf))
      .filter((entry) => entry.endMs >= startMs)
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
}

/** Drops what a history would claim of the future: its present span lasts until there is news. */
export function upTo<Span extends Interval>(history: readonly Span[], nowMs: number): Span[] {
  const past = history.slice(0, Math.max(1, countUpTo(history, nowMs, startOf)));
  return past.with(-1, { ...(past.at(-1) as Span), endMs: FOREVER });
}

/** One history up to a time, and another from then on. */
export function joinSpans<Span extends Interval>(past: readonly Span[], recent: readonly Span[], atMs: number): Span[] {
  const [before, from] = [past, recent].map((history) => Math.max(0, countUpTo(history, atMs, startOf) - 1));
  const across = { ...spanAt(recent, atMs), startMs: spanAt(past, atMs).startMs };
  return [...past.slice(0, before), across, ...recent.slice((from ?? 0) + 1)];
}
