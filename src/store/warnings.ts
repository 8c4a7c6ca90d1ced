import { sumBy } from "es-toolkit";
import type { LineEvent, LineRef } from "../parse/events.ts";
import type { Fact, SignalName } from "../parse/facts.ts";
import { MINUTE_MS } from "../text/format.ts";
import { clip } from "../text/safe.ts";

/** A run of one message's lines, each within a minute of the last. */
export interface Burst {
  readonly startMs: number;
  endMs: number;
  count: number;
  readonly first: LineRef;
  last: LineRef;
}

/** Every line of one message that etcd logged as a warning or worse. */
export interface Warning {
  readonly level: string;
  /** As first logged. Null for the one that counts all the messages which the cap left out. */
  readonly message: string | null;
  /** The kind of fact that its lines are, and their signal if they have one. */
  readonly kind: Fact["kind"];
  readonly signal: SignalName | null;
  readonly weight: "routine" | "warning" | "failure";
  readonly bursts: Burst[];
}

/** By level and message, with the message's numbers and quoted values left out. */
export type Warnings = Map<string, Warning>;

/** The catalogue has about 500 messages, of which a log seldom has a tenth. */
const MAX_WARNINGS = 400;
const ADMIT_EVERY = 7;
const STORM_GAP_MS = MINUTE_MS;
const MAX_BURSTS = 16;
const MAX_MESSAGE_LENGTH = 200;
/** Before 3.5 a message may quote a whole request, and say what went wrong only after it. */
const MAX_COMPARED_LENGTH = 4096;
const VARYING = /"[^"\\]*(?:\\.[^"\\]*)*"?|\b[\da-f]{12,}\b|\d+(?:[nµm]?s\b)?/g;
const LEVELS: ReadonlySet<string> = new Set(["warn", "error", "dpanic", "panic", "fatal"]);

/** Slow requests and syncs have figures of their own, and a fatal line is always an incident. */
const COUNTED_ELSEWHERE: ReadonlySet<Fact["kind"]> = new Set(["request", "fsync", "fatal", "exit"]);

export function countOf({ bursts }: Pick<Warning, "bursts">): number {
  return sumBy(bursts, ({ count }) => count);
}

function addBurst(bursts: Burst[], burst: Burst): void {
  const last = bursts.at(-1);
  if (last && burst.startMs - last.endMs <= MINUTE_MS) {
    last.count += burst.count;
    if (burst.endMs < last.endMs) return;
    last.endMs = burst.endMs;
    last.last = burst.last;
  } else if (bursts.push(burst) > MAX_BURSTS) {
    const gaps = bursts.slice(1).map(({ startMs }, index) => startMs - (bursts[index]?.endMs ?? 0));
    const at = gaps.indexOf(Math.min(...gaps));
    const [earlier, later] = [bursts[at], bursts.splice(at + 1, 1)[0]];
    if (earlier && later)
      Object.assign(earlier, { endMs: later.endMs, last: later.last, count: earlier.count + later.count });
  }
}

/** Half of the messages, the mildest and rarest, are folded into one count for each level. */
function makeRoomAmong(warnings: Warnings): void {
  const gravity = (warning: Warning): number =>
    (warning.weight === "failure" ? 1e6 : 0) + Math.min(1e5, countOf(warning));
  const ranked: { key: string; warning: Warning; gravity: number }[] = [];
  for (const [key, warning] of warnings)
    if (warning.message !== null) ranked.push({ key, warning, gravity: gravity(warning) });
  let rest: Warning | undefined;
  for (const { key, warning } of ranked.sort((a, b) => a.gravity - b.gravity).slice(0, MAX_WARNINGS / 2)) {
    if (rest?.level !== warning.level || rest.weight !== warning.weight) {
      const restKey = `${warning.level} ${warning.weight}`;
      rest = warnings.get(restKey) ?? { ...warning, message: null, kind: "other", signal: null, bursts: [] };
      warnings.set(restKey, rest);
    }
    for (const burst of warning.bursts) addBurst(rest.bursts, burst);
    warnings.delete(key);
  }
}

/** In a storm past the cap, most new messages would only be left out again. One that keeps coming is soon let in. */
function restFor(warnings: Warnings, { atMs, line }: LineEvent, restKey: string): Warning | undefined {
  const rest = line.line % ADMIT_EVERY === 0 ? undefined : warnings.get(restKey);
  return atMs - (rest?.bursts.at(-1)?.endMs ?? 0) < STORM_GAP_MS ? rest : undefined;
}

/** Null unless the line is a warning or worse. A journal's bare lines have no level, and only their rows can tell. */
export function warningLevel({ level, fact }: LineEvent): string | null {
  if (level !== "") return LEVELS.has(level) ? level : null;
  return fact.kind === "signal" || (fact.kind === "other" && fact.weight) ? "warn" : null;
}

/** Most warnings repeat the one before, which spares the work of making a key and of hashing it. */
let latest = { message: "", group: "", key: "" };

function keyOf(group: string, message: string): string {
  if (message !== latest.message || group !== latest.group) {
    const wording = clip(message.slice(0, MAX_COMPARED_LENGTH).replace(VARYING, ""), MAX_MESSAGE_LENGTH);
    latest = { message, group, key: `${group} ${wording}` };
  }
  return latest.key;
}

/** `isStopping`: a process that is shutting down loses every peer and listener, and logs each. */
export function countWarning(warnings: Warnings, event: LineEvent, level: string, isStopping: boolean): void {
  const { fact, atMs, line, message } = event;
  if (COUNTED_ELSEWHERE.has(fact.kind)) return;
  const signal = fact.kind === "signal" ? fact.id : null;
  const stated = fact.kind === "other" ? fact.weight : undefined;
  const isRoutine = stated === "routine" || (isStopping && !signal);
  const weight = isRoutine ? "routine" : stated === "failure" || level !== "warn" ? "failure" : "warning";
  const key = keyOf(`${level} ${weight} ${signal ?? fact.kind}`, message);
  let warning =
    warnings.get(key) ?? (signal || weight === "failure" ? undefined : restFor(warnings, event, `${level} ${weight}`));
  if (!warning) {
    if (warnings.size >= MAX_WARNINGS) makeRoomAmong(warnings);
    warning = { level, message: clip(message, MAX_MESSAGE_LENGTH), kind: fact.kind, signal, weight, bursts: [] };
    warnings.set(key, warning);
  }
  addBurst(warning.bursts, { startMs: atMs, endMs: atMs, count: 1, first: line, last: line });
}
