import { groupBy, sumBy } from "es-toolkit";
import type { LineRef } from "../../parse/events.ts";
import type { SymptomFact } from "../../parse/kubernetes/facts.ts";
import { SECOND_MS } from "../../text/format.ts";
import type { Moment } from "../process/runs.ts";

/** Lines of one symptom that came close together. */
export interface Burst extends Omit<SymptomFact, "kind"> {
  firstMs: number;
  lastMs: number;
  count: number;
  /** The first. */
  line: LineRef;
}

/** Short, so that a burst belongs to one incident. */
const MAX_BURST_MS = 10 * SECOND_MS;
const MAX_BURSTS = 240;
/** A component exits up to 5 s after it has said that it lost its lease. */
const EXIT_LAG_MS = 10 * SECOND_MS;

type Kind = Omit<SymptomFact, "kind">;

/** It was made from several to save room, so nothing says when its lines came between its first and its last. */
export function isJoined({ firstMs, lastMs }: Burst): boolean {
  return lastMs - firstMs > MAX_BURST_MS;
}

function isAlike(a: Kind, b: Kind): boolean {
  return a.symptom === b.symptom && a.reason === b.reason && a.address === b.address;
}

function absorb(into: Burst, other: Burst): void {
  if (other.firstMs < into.firstMs) into.line = other.line;
  into.firstMs = Math.min(into.firstMs, other.firstMs);
  into.lastMs = Math.max(into.lastMs, other.lastMs);
  into.count += other.count;
}

const byStart = (a: Burst, b: Burst): number => a.firstMs - b.firstMs;

function joinedWithin(reachMs: number, bursts: readonly Burst[]): Burst[] {
  const joined: Burst[] = [];
  for (const burst of bursts) {
    const before = joined.at(-1);
    if (before && burst.lastMs - before.firstMs <= reachMs) absorb(before, burst);
    else joined.push(burst);
  }
  return joined;
}

/** Joins neighbours of one symptom, the closest first, until a quarter of the room is free. Counts stay exact. */
function makeRoom(bursts: Burst[]): void {
  let kinds = Object.values(groupBy(bursts.splice(0).sort(byStart), ({ symptom, reason }) => `${symptom} ${reason}`));
  for (let reachMs = 2 * MAX_BURST_MS; sumBy(kinds, ({ length }) => length) > MAX_BURSTS * 0.75; reachMs *= 2)
    kinds = kinds.map((alike) => joinedWithin(reachMs, alike));
  bursts.push(...kinds.flat().sort(byStart));
}

export function addSymptom(bursts: Burst[], { symptom, reason, address }: Kind, { atMs, line }: Moment): void {
  // kube-vip and k3s may write only their last words.
  const hasLost = (burst: Burst): boolean =>
    burst.symptom === "lease-lost" && Math.abs(atMs - burst.lastMs) < EXIT_LAG_MS;
  if (reason === "lease" && !bursts.some(hasLost))
    addSymptom(bursts, { symptom: "lease-lost", reason: null, address: null }, { atMs, line });
  const burst = { symptom, reason, address, firstMs: atMs, lastMs: atMs, count: 1, line };
  const open = bursts.findLast((other) => isAlike(other, burst));
  if (open && Math.max(atMs, open.lastMs) - Math.min(atMs, open.firstMs) <= MAX_BURST_MS) absorb(open, burst);
  else if (bursts.push(burst) > MAX_BURSTS) makeRoom(bursts);
}
