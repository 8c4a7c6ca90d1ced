import { maxBy, sumBy } from "es-toolkit";
import type { Contents } from "../../probes/data/reading.ts";
import {
  type Scope,
  type StoredPart,
  storedParts,
  type WrittenPart,
  writtenParts,
} from "../../store/data/breakdown.ts";
import { type Writes, watchedMs, writesIn } from "../../store/data/writes.ts";
import type { Member } from "../../store/selectors/members.ts";
import { countOf, formatRate } from "../../text/counts.ts";
import { formatByteRate, formatBytes, formatPercent, MINUTE_MS, NO_TIME } from "../../text/format.ts";
import { keyInWords, prefixInWords, resourceAt } from "../../text/key-places.ts";
import type { Cluster } from "../cluster.ts";
import type { Culprit } from "../members/parties.ts";
import type { Bulk, Filling, Place } from "../remedies/filling.ts";
import type { Finding } from "../types.ts";

/** A resource is named from this share on, and a namespace, a key or a writer from the second. */
const MUCH = 0.25;
const MOST = 0.5;
/** A writer is blamed only if what it was seen to write is at least this share of what it is blamed for. */
const NOTICEABLE = 0.02;
/** Kubernetes compacts every five minutes, so history is at most ten minutes old. */
const LEAD_UP_MS = 10 * MINUTE_MS;
const LEAST_AUDITED_WRITES = 100;

export function freeBytesOf({ sizeBytes, inUseBytes }: Contents): number {
  return sizeBytes - inUseBytes;
}

function bulkOf(contents: Contents): Bulk {
  const { liveBytes, historyBytes } = contents;
  const freeBytes = freeBytesOf(contents);
  // What counts is whether a compaction and a defragmentation would make much room.
  if (liveBytes > historyBytes + freeBytes) return "live";
  return historyBytes >= freeBytes ? "history" : "free";
}

/** A walk no longer tells what is stored once the size has moved far from what it found. */
function walkedMember(members: readonly Member[]): Filling["stored"] {
  const current = members.flatMap((member) => {
    const contents = member.data?.contents;
    const sizeBytes = member.database?.sizeBytes ?? 0;
    const isCurrent = contents && Math.abs(sizeBytes - contents.sizeBytes) <= MOST * sizeBytes;
    return isCurrent ? { contents, bulk: bulkOf(contents) } : [];
  });
  return maxBy(current, ({ contents }) => contents.sizeBytes) ?? null;
}

/** Goes down from a resource for as long as one namespace or key has most of it. */
function narrowed<Part extends Place>(
  top: Part,
  partsIn: (scope: Scope) => Part[],
  size: (part: Part) => number,
): Part {
  const { prefix, namespace, key } = top;
  const next = key === null ? maxBy(partsIn(namespace === null ? { prefix } : { prefix, namespace }), size) : undefined;
  const isNarrower = next && (next.key !== null || next.namespace !== namespace);
  return isNarrower && size(next) >= MOST * size(top) ? narrowed(next, partsIn, size) : top;
}

export function placeInWords({ prefix, namespace, key }: Place): string {
  if (key !== null) return keyInWords(prefix, key);
  if (namespace === null) return prefixInWords(prefix);
  return resourceAt(prefix) ? `${prefixInWords(prefix)} in ${namespace}` : `${prefix}${namespace}/`;
}

function client(name: string, detail: string, confidence: Culprit["confidence"]): Culprit {
  return { kind: "client", name, pid: null, pod: null, unit: null, user: null, detail, confidence };
}

function writerOf(writes: Writes, { writer, prefix, bytes, writes: count }: WrittenPart): Culprit | null {
  if (writer === null) return null;
  // It may have begun long after the watch did.
  const active = writes.slots.filter(({ shares }) =>
    shares.some((share) => share.writer === writer && share.prefix === prefix),
  );
  const seconds = ((active.at(-1)?.endMs ?? 0) - (active[0]?.startMs ?? 0)) / 1000;
  const pace = bytes > 0 ? formatByteRate(bytes / seconds) : `${formatRate(count / seconds)} a second`;
  const amount =
    bytes > 0 ? `wrote ${formatBytes(bytes)} in ${countOf(count, "write")}` : `made ${countOf(count, "write")}`;
  const detail = `${amount} to ${prefixInWords(prefix)}${seconds > 0 ? `, at ${pace}` : ""}`;
  return client(writer, detail, writes.source === "audit" ? "possible" : "likely");
}

/** The writer with most of the writes, if those are enough to matter beside `fillsBytes`. */
function heavyWriter(writes: Writes | null, fillsBytes: number, prefix?: string): WrittenPart | undefined {
  const parts = writtenParts(writes?.shares ?? [], { prefix }, "prefix");
  if (writes?.source !== "audit") {
    const leastBytes = Math.max(MOST * sumBy(parts, ({ bytes }) => bytes), NOTICEABLE * fillsBytes);
    return parts.find(({ bytes }) => bytes >= leastBytes);
  }
  // An audit log has no sizes. Leases are the commonest writes of a sound cluster, and are tiny.
  const others = parts.filter((part) => resourceAt(part.prefix)?.plural !== "leases");
  const leastWrites = Math.max(
    MOST * sumBy(others, (part) => part.writes),
    watchedMs(writes) / 1000,
    LEAST_AUDITED_WRITES,
  );
  return others.find((part) => part.writes >= leastWrites);
}

function fromWrites(writes: Writes | null, fillsBytes: number): Pick<Filling, "place" | "culprit"> {
  const top = heavyWriter(writes, fillsBytes);
  if (!writes || !top) return { place: null, culprit: null };
  const own = writes.shares.filter(({ writer }) => writer === top.writer);
  const place = narrowed(
    top,
    (scope) => writtenParts(own, scope),
    (part) => part.bytes || part.writes,
  );
  return { place, culprit: writerOf(writes, top) };
}

/** Null if neither the data folder nor an audit log tells anything. */
function fillingOf(
  { state, members, nowMs }: Cluster,
  found: Pick<Finding, "startMs" | "endMs" | "ongoing">,
): Filling | null {
  const toMs = found.ongoing ? nowMs : found.endMs;
  const writes = writesIn(
    state,
    members,
    found.startMs === NO_TIME ? null : { fromMs: found.startMs - LEAD_UP_MS, toMs },
  );
  // What is stored now says nothing of a time that is over, and neither does a WAL without times.
  if (!found.ongoing && writes?.source === "whole-wal") return null;
  const stored = found.ongoing ? walkedMember(members) : null;
  if (!stored || stored.bulk === "free") {
    const sizes = members.map(
      ({ quotaBytes, database }) => quotaBytes ?? database?.sizeBytes ?? Number.POSITIVE_INFINITY,
    );
    const told = fromWrites(writes, Math.min(...sizes));
    return stored || told.place ? { stored, share: null, ...told } : null;
  }
  const { shares } = stored.contents;
  const size = (part: Pick<StoredPart, "liveBytes" | "historyBytes">): number =>
    stored.bulk === "live" ? part.liveBytes : part.historyBytes;
  const top = maxBy(storedParts(shares), size);
  if (!top || size(top) < MUCH * size(stored.contents)) return { stored, place: null, share: null, culprit: null };
  const place = narrowed(top, (scope) => storedParts(shares, scope), size);
  const written = heavyWriter(writes, size(top), top.prefix);
  const changed = `last changed ${place.key === null ? "most of the " : ""}${placeInWords(place)}`;
  // If the WAL shows the writes and not their writer, the name in the objects is only that of whoever made them.
  const culprit =
    writes && written
      ? writerOf(writes, written)
      : place.writer === null
        ? null
        : client(place.writer, changed, "possible");
  return { stored, place, share: size(place) / size(stored.contents), culprit };
}

/** One or two sentences, to follow the finding's own. */
function fillingInWords({ stored, place, share }: Filling): string {
  if (!stored) return place ? `Most of the writes went to ${placeInWords(place)}.` : "";
  const { contents, bulk } = stored;
  const after = formatBytes(contents.afterCompactAndDefragBytes);
  const where = place && share !== null ? `, ${formatPercent(share)} of it in ${placeInWords(place)}` : "";
  if (bulk === "live")
    return `It holds ${formatBytes(contents.liveBytes)} of live data${where}. A compaction and a defragmentation would still leave about ${after}.`;
  if (bulk === "history")
    return `It holds ${formatBytes(contents.historyBytes)} of history${where}. A compaction and a defragmentation would leave about ${after}.`;
  return `${formatBytes(freeBytesOf(contents))} of it is free pages: a defragmentation would leave about ${formatBytes(contents.inUseBytes)}.`;
}

/** Adds to each finding of a full or nearly full database what fills it, and who writes that. */
export function withFilling(cluster: Cluster, findings: readonly Finding[]): Finding[] {
  return findings.map((found) => {
    const { remedy } = found;
    if (remedy.for !== "no-space" || remedy.stage === "shrunk") return found;
    const filling = fillingOf(cluster, found);
    if (!filling) return found;
    const culprits = [...(found.culprits ?? []), ...(filling.culprit ? [filling.culprit] : [])];
    return {
      ...found,
      culprits,
      remedy: { ...remedy, filling },
      summary: `${found.summary} ${fillingInWords(filling)}`,
    };
  });
}
