import { isElectionLease, isHealthKey } from "../text/kubernetes-keys.ts";
import { endOf, hasFailed, type SlowRequest } from "./requests.ts";
import {
  addBusy,
  durationOf,
  keepSign,
  keepTop,
  LARGE_KEPT,
  type Sign,
  type Spell,
  sizeOf,
  spellCovering,
  WORST_KEPT,
} from "./spells.ts";

/** A third of etcd's 1.5 MiB limit on a request, and a hundred times an ordinary Kubernetes object. */
const LARGE_WRITE_BYTES = 500_000;
/** etcd reads and decodes a few hundred MB or about 100,000 keys a second; under a twentieth of that, size is no explanation. */
const READ_BYTES_PER_MS = 10_000;
const READ_KEYS_PER_MS = 5;
/** Below these, a read costs a few milliseconds on any host. */
const LARGE_READ_BYTES = 2_000_000;
const LARGE_READ_KEYS = 2000;
/** etcd's default threshold: a step this long would have been logged as slow by itself. */
const SLOW_STEP_MS = 100;
/** A client writes a lease as soon as it has read it. */
const LEASE_TURNAROUND_MS = 100;
const LEASE_READS_KEPT = 8;

const SIGN_COUNTS = {
  fsync: "fsyncs",
  "read-retry": "readRetries",
  "late-heartbeat": "lateHeartbeats",
  "lagging-apply": "laggingReadLoops",
  "measured-sync": "measuredSlowSyncs",
  unanswered: "unansweredScrapes",
} as const;

/** Whether the read's own size accounts for its time, once its wait for raft is taken off. */
function isLargeRead({ sizeBytes, keyCount, durationMs, raftWaitMs }: SlowRequest): boolean {
  const ownMs = durationMs - (raftWaitMs ?? 0);
  if (ownMs < durationMs / 2) return false;
  const bytes = sizeBytes ?? 0;
  const keys = keyCount ?? 0;
  return (
    bytes >= Math.max(LARGE_READ_BYTES, ownMs * READ_BYTES_PER_MS) ||
    keys >= Math.max(LARGE_READ_KEYS, ownMs * READ_KEYS_PER_MS)
  );
}

function noteSlowLocally(spell: Spell, request: SlowRequest): void {
  if (request.durationMs > (spell.slowLocally?.durationMs ?? 0)) spell.slowLocally = request;
}

function addRead(spell: Spell, request: SlowRequest): void {
  const { counts } = spell;
  // The health probe's read is serializable: it never waits for raft, with or without a trace to say so.
  const raftWaitMs = request.raftWaitMs ?? (request.operation === "health probe" ? 0 : request.durationMs);
  if (isLargeRead(request)) {
    counts.largeReads++;
    counts.largeReadMs += request.durationMs;
    keepTop(spell.large, request, LARGE_KEPT, sizeOf);
  } else if (
    request.durationMs - raftWaitMs >= SLOW_STEP_MS &&
    request.error === null &&
    request.operation !== "list" &&
    request.operation !== "count"
  ) {
    counts.slowLocalReads++;
    noteSlowLocally(spell, request);
  }
  if (request.key !== null && hasFailed(request) && isHealthKey(request.key)) counts.failedHealthChecks++;
}

function addWrite(spell: Spell, request: SlowRequest): void {
  const { counts } = spell;
  counts.writes++;
  if (request.sizeBytes !== null) counts.sizedWrites++;
  if (sizeOf(request) >= LARGE_WRITE_BYTES) {
    counts.largeWrites++;
    keepTop(spell.large, request, LARGE_KEPT, sizeOf);
  } else if (request.applyMs !== null) {
    counts.slowApplies++;
    noteSlowLocally(spell, request);
  }
}

function addLeaseStep(spell: Spell, request: SlowRequest, key: string): void {
  const read = request.isWrite
    ? spell.leaseReads.findLast(
        (earlier) => earlier.key === key && Math.abs(request.startMs - endOf(earlier)) <= LEASE_TURNAROUND_MS,
      )
    : undefined;
  if (!request.isWrite && spell.leaseReads.push(request) > LEASE_READS_KEPT) spell.leaseReads.shift();
  const totalMs = request.durationMs + (read?.durationMs ?? 0);
  if (totalMs > (spell.worstLease?.totalMs ?? 0)) spell.worstLease = { key, totalMs };
}

/** `etcdctl compact --physical` asks to wait for the job, which runs in the background and holds nobody else up. */
function waitedForCompaction({ operation, applyMs, raftWaitMs, error }: SlowRequest): boolean {
  return operation === "compact" && applyMs === null && error === null && (raftWaitMs ?? SLOW_STEP_MS) < SLOW_STEP_MS;
}

export function addRequestToSpells(spells: Spell[], request: SlowRequest): void {
  if (waitedForCompaction(request)) return;
  const endMs = endOf(request);
  const spell = spellCovering(spells, request.startMs, endMs);
  spell.counts.requests++;
  if (hasFailed(request)) spell.counts.failed++;
  addBusy(spell, request.startMs, endMs);
  keepTop(spell.worst, request, WORST_KEPT, durationOf);
  if (request.isWrite) addWrite(spell, request);
  else addRead(spell, request);
  if (request.key !== null && isElectionLease(request.key)) addLeaseStep(spell, request, request.key);
}

export function addSignToSpells(spells: Spell[], sign: Sign): Spell {
  const spell = spellCovering(spells, sign.endMs - sign.durationMs, sign.endMs);
  spell.counts[SIGN_COUNTS[sign.kind]]++;
  if (sign.kind === "fsync") spell.counts.fsyncMs += sign.durationMs;
  // A read is in flight for as long as its ReadIndex is retried, though its own line comes only at the end.
  if (sign.kind === "read-retry") addBusy(spell, sign.endMs - sign.durationMs, sign.endMs);
  const alike = spell.signs.findLast(({ kind }) => kind === sign.kind);
  if (!alike || sign.kind === "fsync" || sign.durationMs > alike.durationMs) keepSign(spell, sign);
  return spell;
}
