import { memoize } from "es-toolkit";
import type { SignalName } from "../facts.ts";
import { type Fact, isWellFormed, type MemberDetails } from "../facts.ts";
import type { LogRecord } from "../formats/record.ts";
import { idField } from "../formats/record.ts";
import { clusterCatalogue } from "./catalogue/cluster.ts";
import { fatalCatalogue } from "./catalogue/fatal.ts";
import { routineCatalogue } from "./catalogue/routine.ts";
import { servingCatalogue } from "./catalogue/serving.ts";
import { startingCatalogue } from "./catalogue/starting.ts";
import { storageCatalogue } from "./catalogue/storage.ts";
import { conditionRows } from "./conditions.ts";
import { k3sRows } from "./k3s.ts";
import { fatalOf, lifeCycleRows } from "./life-cycle.ts";
import { peerRows } from "./peers.ts";
import { raftRows } from "./raft.ts";
import { requestRows } from "./requests.ts";
import { type Groups, type MessageRow, OTHER, peerOf, quoted } from "./row.ts";
import { settingRows } from "./settings.ts";
import { stallRows } from "./stalls.ts";
import { storageRows } from "./storage.ts";
import { supervisorRows } from "./supervisor.ts";
import { systemErrorIn } from "./system-errors.ts";

export const ROWS: readonly MessageRow[] = [
  requestRows,
  stallRows,
  raftRows,
  peerRows,
  lifeCycleRows,
  settingRows,
  storageRows,
  conditionRows,
  supervisorRows,
  k3sRows,
  routineCatalogue,
  storageCatalogue,
  clusterCatalogue,
  servingCatalogue,
  startingCatalogue,
  fatalCatalogue,
].flat();

/** Empty for a message that starts with a member's ID, a number or a sign. */
function firstWord(text: string): string {
  return /^[A-Za-z]*/.exec(text)?.[0] ?? "";
}

function indexed<Entry>(entries: readonly (readonly [string, Entry])[]): Map<string, Entry[]> {
  const index = new Map<string, Entry[]>();
  for (const [key, entry] of entries) index.set(key, [...(index.get(key) ?? []), entry]);
  return index;
}

const BY_MESSAGE = indexed(ROWS.flatMap((row) => row.messages?.map((message) => [message, row] as const) ?? []));
const BY_FIRST_WORD = indexed(
  ROWS.flatMap(
    (row) => row.patterns?.map((pattern) => [firstWord(pattern.source.slice(1)), { pattern, row }] as const) ?? [],
  ),
);
const STARTS_WITH_ID = /^[0-9a-f]{1,16}\b/;
const GROUP_NAME = /\(\?<\w+>/g;
const FEW_PATTERNS = 4;
const NO_GROUPS: Groups = [];

export interface Reading {
  readonly fact: Fact;
  readonly details: MemberDetails | null;
  /** A row knows the message. */
  readonly isKnown: boolean;
  /** The message is known, but a figure in it could not be read. */
  readonly isMalformed: boolean;
}

function detailsOf(record: LogRecord, fromRow: MemberDetails | undefined): MemberDetails | null {
  const id = idField(record.fields, "local-member-id");
  if (id === null && !fromRow) return null;
  return {
    ...fromRow,
    id: fromRow?.id ?? id,
    clusterId: fromRow?.clusterId ?? idField(record.fields, "cluster-id"),
  };
}

function signalOf(row: MessageRow, id: SignalName, record: LogRecord, { groups }: Groups): Fact {
  const error = groups?.detail ?? record.fields.text(row.field ?? "error");
  const detail =
    row.signal === "storage-error" && error && !groups?.detail
      ? `${record.message}: ${error}`
      : (error ?? row.detail ?? record.message);
  const fields: Record<string, string> = {};
  for (const [name, field] of Object.entries(row.fields ?? {})) {
    const value = groups?.[name] ?? record.fields.text(field);
    if (value) fields[name] = quoted(value);
  }
  return {
    kind: "signal",
    id,
    fields,
    state: row.state ?? "seen",
    detail: quoted(detail),
    peer: peerOf(record, groups?.peer),
  };
}

/** The operating system's error says what is wrong, whatever etcd was doing and whether or not a row knows the message. */
function systemErrorSignal({ level, fields, message }: LogRecord, row: MessageRow | undefined): Fact | null {
  if (level !== "warn" && level !== "error" && !row?.isWarning) return null;
  const error = fields.text("error");
  const reason = systemErrorIn(error ?? message);
  if (!reason) return null;
  const id = reason === "open-files" || reason === "out-of-memory" ? "resource-limit" : "storage-error";
  const detail = quoted(error ? `${message}: ${error}` : message);
  return { kind: "signal", id, state: "seen", detail, fields: {}, peer: null };
}

/** A journal gives the lines of 3.4 and older no level, so one that no row knows is judged by its words. */
const SOUNDS_LIKE_FAILURE =
  /\b(?:fail(?:ed|ure|s)?|error|cannot|can't|could ?n[o']t|unable|invalid|denied|refused|timed out|corrupt\w*|mismatch\w*)\b/i;

function otherOf(row: MessageRow | undefined, { level, message }: LogRecord): Fact {
  if (!row && level === "" && SOUNDS_LIKE_FAILURE.test(message)) return { kind: "other", weight: "warning" };
  const weight = row?.isRoutine ? "routine" : row?.isFailure ? "failure" : row?.isWarning ? "warning" : undefined;
  return weight ? { kind: "other", weight } : OTHER;
}

function factOf(row: MessageRow | undefined, record: LogRecord, groups: Groups): Fact {
  const fatal = fatalOf(record, row?.isFatal);
  if (fatal) return fatal;
  const own = row?.fact?.(record, groups);
  if (own && own !== OTHER) return own;
  if (row?.signal && row.signal !== "storage-error") return signalOf(row, row.signal, record, groups);
  return (
    systemErrorSignal(record, row) ?? (row?.signal ? signalOf(row, row.signal, record, groups) : otherOf(row, record))
  );
}

function apply(row: MessageRow | undefined, record: LogRecord, groups: Groups): Reading {
  const fact = factOf(row, record, groups);
  const isMalformed = fact.kind !== "other" && !isWellFormed(fact);
  const details = fact.kind === "request" ? null : detailsOf(record, row?.details?.(record, groups));
  return { fact: isMalformed ? OTHER : fact, details, isKnown: row !== undefined, isMalformed };
}

/** Dozens of patterns start with "failed". One test of them all spares an unknown message a call for each. */
const anyOf = memoize(
  (candidates: readonly { readonly pattern: RegExp }[]) =>
    new RegExp(`^(?:${candidates.map(({ pattern }) => pattern.source.slice(1).replace(GROUP_NAME, "(")).join("|")})`),
);

function matchPatterns(word: string, message: string, text: string): readonly [MessageRow, Groups] | undefined {
  const candidates = BY_FIRST_WORD.get(word);
  if (!candidates || (candidates.length > FEW_PATTERNS && !anyOf(candidates).test(message))) return undefined;
  for (const { pattern, row } of candidates) {
    const groups = pattern.exec(message);
    if (groups && row.when?.test(text) !== false) return [row, groups];
  }
  return undefined;
}

/** `text` is the whole line. */
export function findRow(message: string, text: string): readonly [MessageRow, Groups] | undefined {
  // A third of a slow etcd's lines are traces, and each has a number of its own that no listed message can match.
  if (message.startsWith("trace[")) return matchPatterns("trace", message, text);
  const exact = BY_MESSAGE.get(message)?.find(({ when }) => when?.test(text) !== false);
  if (exact) return [exact, NO_GROUPS];
  const word = firstWord(message);
  const found = matchPatterns(word, message, text);
  return found ?? (word !== "" && STARTS_WITH_ID.test(message) ? matchPatterns("", message, text) : undefined);
}

/** One sentence on what a line means, if a row knows it. */
export function meaningOf(message: string, text: string): string | null {
  return findRow(message, text)?.[0].meaning ?? null;
}

/** Fewer letters may as well begin a message that no row knows. */
const MIN_TELLING_LENGTH = 30;

/** A pager cuts each line at the screen's edge. What is left of a message tells it, if no other begins alike. */
function findCutRow({ message, text, intact }: LogRecord): readonly [MessageRow, Groups] | undefined {
  const start = intact ? "" : message.replace(/(?:>|…|\.\.\.)$/, "");
  if (start.length < MIN_TELLING_LENGTH) return undefined;
  const [whole, ...others] = [...BY_MESSAGE.keys()].filter((known) => known.startsWith(start));
  return whole && others.length === 0 ? findRow(whole, text) : undefined;
}

export function readMessage(record: LogRecord): Reading {
  const found = findRow(record.message, record.text) ?? findCutRow(record);
  return apply(found?.[0], record, found?.[1] ?? NO_GROUPS);
}
