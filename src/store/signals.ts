import { minBy } from "es-toolkit";
import type { LineEvent, LineRef } from "../parse/events.ts";
import type { FactOf, SignalName } from "../parse/facts.ts";
import { systemErrorIn } from "../parse/messages/system-errors.ts";
import { MINUTE_MS, NO_TIME, SECOND_MS } from "../text/format.ts";
import { keepEnds, pushCapped } from "./capped.ts";
import type { Happening } from "./timeline.ts";

/** The lines of the message rows that share a `signal`, with their repeats folded in. */
export interface Signal {
  readonly id: SignalName;
  /** What tells it from others of its kind: the reason for a TLS rejection, or the peer. */
  readonly subject: string;
  detail: string;
  /** Those of its latest line. */
  fields: Readonly<Record<string, string>>;
  peer: string | null;
  readonly startMs: number;
  lastMs: number;
  count: number;
  /** An alarm line was seen, so a line will also say when it is over. */
  wasRaised: boolean;
  isCleared: boolean;
  /** The latest comparison of hashes that failed. A peer is null where etcd did not say which it was. */
  hashCheck: { readonly atMs: number; readonly differing: (string | null)[] } | null;
  readonly lines: LineRef[];
}

/** For each name, so that a flood of one kind cannot push out another. */
const MAX_ALIKE = 30;
/** After this long, the same lines are a new occurrence. An alarm stands however long it is quiet. */
const QUIET_MS = 15 * MINUTE_MS;
const ALARMS: readonly SignalName[] = ["no-space", "corruption"];
/** An alarm goes through raft, and takes effect within this of the line that led to it. */
const ALARM_DELAY_MS = SECOND_MS;
const PER_PEER: readonly SignalName[] = [
  "clock-drift",
  "peer-tls",
  "snapshot-transfer",
  "unknown-peer",
  "removed-peer",
  "peer-campaign",
];
const SIGNAL_LINES = 3;
/** A check gathers all hashes first, and then logs its lines at once. */
const ONE_CHECK_MS = 500;
const MAX_PEERS = 16;

function subjectOf({ id, detail, peer, fields }: FactOf<"signal">): string {
  // Addresses, names and the current time differ from one rejection to the next.
  if (id === "tls")
    return detail
      .replace(/^.*?(?=(?:remote error: )?(?:tls|x509):)/, "")
      .replace(/: current time .*|(?<=is valid for) .*|\b\d[\d.:]*/g, "")
      .slice(0, 120);
  if (id === "storage-error" || id === "resource-limit") return systemErrorIn(detail) ?? "";
  return fields.user ?? (PER_PEER.includes(id) ? (peer ?? "") : "");
}

/** Past the cap, an old signal's lines are counted with an earlier one of its name. */
function addSignal(signals: Signal[], signal: Signal): void {
  signals.push(signal);
  const alike = signals.filter(({ id }) => id === signal.id);
  if (alike.length <= MAX_ALIKE) return;
  const mildest = minBy(alike.slice(1, -1), ({ count }) => count) ?? signal;
  const into =
    alike.findLast(
      (other) => other.startMs <= mildest.startMs && other !== mildest && other.subject === mildest.subject,
    ) ??
    alike[alike.indexOf(mildest) - 1] ??
    signal;
  into.count += mildest.count;
  into.lastMs = Math.max(into.lastMs, mildest.lastMs);
  signals.splice(signals.indexOf(mildest), 1);
}

/** Refusals come many times a second, so a pause may hide a disarm that etcd 3.6 does not log. */
const REFUSALS_QUIET_MS = MINUTE_MS;

/**
 * Returns the signal if the line begins or ends one. `phaseMs` is when the process started, or began to serve: an alarm
 * that it replays in between is kept apart from those that it lives through.
 */
export function reduceSignal(
  signals: Signal[],
  { fact, atMs, line }: Pick<LineEvent<FactOf<"signal">>, "fact" | "atMs" | "line">,
  phaseMs = NO_TIME,
): Signal | null {
  const subject = subjectOf(fact);
  const earlier = signals.findLast((other) => other.id === fact.id && other.subject === subject);
  // Each member of a cluster may disarm the same alarm.
  if (earlier?.isCleared && fact.state === "cleared") return null;
  const quietMs = atMs - (earlier?.lastMs ?? atMs);
  const isAlarm = ALARMS.includes(fact.id);
  const isApart =
    (earlier?.lastMs ?? atMs) < phaseMs ||
    (fact.id === "no-space" && !earlier?.wasRaised && quietMs > REFUSALS_QUIET_MS);
  const isOver = earlier?.isCleared || (isAlarm ? isApart : quietMs > QUIET_MS);
  const current = isOver ? undefined : earlier;
  const signal = current ?? {
    id: fact.id,
    subject,
    detail: fact.detail,
    fields: {},
    peer: null,
    startMs: atMs,
    lastMs: atMs,
    count: 0,
    wasRaised: false,
    isCleared: false,
    hashCheck: null,
    lines: [],
  };
  if (!current) addSignal(signals, signal);
  signal.lastMs = atMs;
  signal.fields = { ...signal.fields, ...fact.fields };
  signal.peer ??= fact.peer;
  signal.wasRaised ||= fact.state === "raised";
  signal.isCleared = fact.state === "cleared";
  if (fact.id === "clock-drift" || fact.id === "cluster-id-mismatch") signal.detail = fact.detail || signal.detail;
  if (fact.state === "differs") {
    if (!signal.hashCheck || atMs - signal.hashCheck.atMs > ONE_CHECK_MS) signal.hashCheck = { atMs, differing: [] };
    pushCapped(signal.hashCheck.differing, fact.peer, MAX_PEERS);
  }
  if (fact.state === "seen" || fact.state === "differs") {
    signal.count++;
    keepEnds(signal.lines, line, signal.wasRaised ? SIGNAL_LINES + 1 : SIGNAL_LINES);
  } else if (signal.lines.length <= SIGNAL_LINES + 1) signal.lines.push(line);
  // Any election may have one ignored vote.
  if (fact.id === "peer-campaign") return signal.count === 3 ? signal : null;
  return !current || signal.isCleared ? signal : null;
}

/** Ends each of these signals that stands, if `isEnded` holds for it. */
export function clearSignals(
  signals: Signal[],
  ids: readonly SignalName[],
  { atMs, line }: Pick<LineEvent, "atMs" | "line">,
  phaseMs: number,
  isEnded: (signal: Signal) => boolean = () => true,
): Happening | null {
  let cleared: Happening | null = null;
  for (const id of ids) {
    const standing = signals.findLast((signal) => signal.id === id);
    if (!standing || standing.isCleared || !isEnded(standing)) continue;
    const fact = { kind: "signal", id, state: "cleared", detail: "", fields: {}, peer: null } as const;
    reduceSignal(signals, { fact, atMs, line }, phaseMs);
    if (ALARMS.includes(id)) cleared = { event: "alarm-cleared", id, detail: "" };
  }
  return cleared;
}

/** 3.6 does not log that an alarm was disarmed, but it lets no put through while one stands. */
export function clearAlarmsAfterPut(
  signals: Signal[],
  { fact, atMs, line }: LineEvent<FactOf<"request">>,
  phaseMs: number,
): Happening | null {
  if (signals.length === 0 || fact.error !== null) return null;
  // Stats name a transaction's operation only if it got a response, but they name a refused Put all the same.
  if (fact.operation !== "create" && fact.operation !== "update" && (fact.operation !== "put" || fact.via === "stats"))
    return null;
  const isBeforePut = ({ wasRaised, lastMs }: Signal): boolean =>
    !wasRaised && atMs - fact.durationMs >= lastMs + ALARM_DELAY_MS;
  return clearSignals(signals, ALARMS, { atMs, line }, phaseMs, isBeforePut);
}
