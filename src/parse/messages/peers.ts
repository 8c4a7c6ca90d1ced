import { detach } from "../../text/safe.ts";
import type { Fact, FactOf, MemberDetails } from "../facts.ts";
import type { LogRecord } from "../formats/record.ts";
import { idField } from "../formats/record.ts";
import { ID, type MessageRow, OTHER, peerOf, quoted } from "./row.ts";

function peerFact(
  state: FactOf<"peer">["state"],
  id: string | null | undefined,
  error: string | null | undefined,
): Fact {
  if (!id) return OTHER;
  if (error && /x509:|tls:|HTTP response to HTTPS/.test(error))
    return { kind: "signal", id: "peer-tls", state: "seen", detail: quoted(error), fields: {}, peer: id };
  return { kind: "peer", id, state, error: quoted(error) };
}

/** A peer's URL stands in the line that adds it, and in most errors about it. */
function addressOf({ text }: LogRecord, id: string | null): MemberDetails {
  const url = /https?:\/\/(?:[\w.-]{1,253}|\[[\da-f:.]{2,45}\]):\d{1,5}/.exec(text)?.[0];
  return id && url ? { peerUrl: [id, detach(url)] } : {};
}

/** The pattern's first group is the peer, and its second the error. */
function peerRow(
  state: FactOf<"peer">["state"],
  meaning: string,
  messages: string[],
  pattern: string,
  example: string,
): MessageRow {
  return {
    messages,
    patterns: [new RegExp(`^${pattern}`)],
    meaning,
    examples: [example],
    fact: (record, [, id, error]) => peerFact(state, peerOf(record, id), error ?? record.fields.text("error")),
    details: (record, [, id]) => addressOf(record, peerOf(record, id)),
  };
}

function membershipRow(change: FactOf<"membership">["change"], field: string): MessageRow {
  return {
    messages: [`${change} member`],
    patterns: [new RegExp(`^${change} member ${ID} `)],
    meaning: `A member was ${change}. A start logs the earlier changes again.`,
    examples: [`${change} member b2 in cluster c1`],
    fact: ({ fields }, [, id]) => ({ kind: "membership", change, id: id ?? idField(fields, field) ?? "" }),
    details: (record, [, id]) => addressOf(record, id ?? idField(record.fields, field)),
  };
}

export const peerRows: readonly MessageRow[] = [
  peerRow(
    "active",
    "A peer answers again.",
    ["peer became active"],
    `peer ${ID} became active`,
    "peer b2 became active",
  ),
  peerRow(
    "inactive",
    "Messages to a peer no longer get through.",
    ["peer became inactive (message send to peer failed)", "peer became inactive"],
    `peer ${ID} became inactive`,
    "peer b2 became inactive",
  ),
  peerRow(
    "failing",
    "A connection to a peer broke, as it does when either side stops.",
    ["lost TCP streaming connection with remote peer"],
    `failed to (?:read|write|dial) ${ID} on [^(]{1,40}\\((.*)\\)`,
    "failed to dial b2 on stream Message (EOF)",
  ),
  peerRow(
    "probed",
    "A peer does not answer its health probe.",
    ["prober detected unhealthy status"],
    `health check for peer ${ID} could not connect: (.*)`,
    "health check for peer b2 could not connect: EOF",
  ),
  peerRow(
    "failing",
    "A peer's address does not answer.",
    ["failed to reach the peer URL"],
    `failed to reach the peerURL\\(\\S{1,300}\\) of member ${ID} \\((.*)\\)`,
    "failed to reach the peerURL(http://b:2380) of member b2 (EOF)",
  ),
  peerRow(
    "failing",
    "A peer did not give its version.",
    ["failed to get version"],
    `cannot get the version of member ${ID} \\((.*)\\)`,
    "cannot get the version of member b2 (EOF)",
  ),
  {
    patterns: [/^dropped (?:internal )?Raft message since sending buffer is full/],
    when: /"remote-peer-active": ?"?false/,
    meaning: "Messages to a peer are dropped because it is down or cut off, whatever the line says of the network.",
    examples: [{ msg: "dropped Raft message since sending buffer is full", "remote-peer-active": "false" }],
    fact: (record) => peerFact("dropping", peerOf(record, undefined), ""),
  },
  membershipRow("added", "added-peer-id"),
  membershipRow("removed", "removed-remote-peer-id"),
];
