import { redact } from "../../text/redact.ts";
import { clip, detach } from "../../text/safe.ts";
import type { Fact, FactOf, MemberDetails, SignalName } from "../facts.ts";
import type { LogRecord } from "../formats/record.ts";
import { idField } from "../formats/record.ts";

/** One of etcd's messages. Rows go by the message alone, because callers move between versions. */
export interface MessageRow {
  /** zap messages, in full. */
  readonly messages?: readonly string[];
  /** For messages that hold values. Each starts with `^`, and then its whole first word or a member's ID. */
  readonly patterns?: readonly RegExp[];
  /** Where several rows share a message, the first whose `when` is in the line applies. */
  readonly when?: RegExp;
  /** One sentence for an operator. */
  readonly meaning: string;
  /** A message for each pattern, with its zap fields where the row needs them. A whole message is its own example. */
  readonly examples?: readonly (string | Readonly<Record<string, string | number>>)[];
  /** A healthy etcd logs it too, or it only repeats another line. */
  readonly isRoutine?: boolean;
  /** etcd logs it as a warning or worse, which tells its level where a journal gives none. */
  readonly isWarning?: boolean;
  /** A warning by its level, but something failed: it counts as an error. */
  readonly isFailure?: boolean;
  /** etcd answered a probe with "unhealthy", so even one such line is an incident. */
  readonly isHealthCheck?: boolean;
  /** etcd exits after it. */
  readonly isFatal?: boolean;
  /** The name under which the store counts these lines, and a cause asks for them. */
  readonly signal?: SignalName;
  readonly state?: FactOf<"signal">["state"];
  /** The zap field that holds the signal's detail, if that is not `error`. A pattern names a group `detail` or `peer`. */
  readonly field?: string;
  /** More to keep for the cause: each name, and the zap field that holds it. A pattern names a group alike. */
  readonly fields?: Readonly<Record<string, string>>;
  /** The signal's detail where the line has none. */
  readonly detail?: string;
  /** Only for messages that drive a state machine: requests, raft, start and stop. `groups` are the pattern's, from 1. */
  readonly fact?: (record: LogRecord, groups: Groups) => Fact;
  readonly details?: (record: LogRecord, groups: Groups) => MemberDetails;
}

export type Groups = readonly (string | undefined)[] & { readonly groups?: Partial<Record<string, string>> };

export const ID = "([0-9a-f]{1,16})";

export const OTHER: Fact = { kind: "other", weight: undefined };

const MAX_QUOTE_LENGTH = 400;

/** Log text that will be quoted outside its line. */
export function quoted(text: string | null | undefined): string {
  return clip(redact(clip(text ?? "", 4 * MAX_QUOTE_LENGTH)), MAX_QUOTE_LENGTH);
}

const PEER_FIELDS = [
  "remote-peer-id",
  "remote-peer-id-from",
  "follower-peer-id",
  "peer-id",
  "remote-member-id",
  "from",
];

/** 3.4 and 3.5 write 0 for the peer in most lines about hashes. */
export function peerOf({ fields }: LogRecord, matched: string | undefined): string | null {
  if (matched && matched !== "0") return matched;
  const name = PEER_FIELDS.find((candidate) => fields.has(candidate));
  return name ? idField(fields, name) : null;
}

/** A long Go error names what was being done first and the reason last, so its middle is what is left out. */
export function quotedEnds(text: string): string {
  if (text.length <= MAX_QUOTE_LENGTH) return quoted(text);
  const masked = redact(clip(text, 64 * MAX_QUOTE_LENGTH));
  const half = MAX_QUOTE_LENGTH / 2;
  return masked.length <= MAX_QUOTE_LENGTH ? masked : detach(`${masked.slice(0, half - 1)}…${masked.slice(-half)}`);
}
