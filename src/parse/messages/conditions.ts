import type { SignalName } from "../facts.ts";
import type { MessageRow } from "./row.ts";

const FULL = "The database has reached its quota, and etcd refuses writes.";
const CORRUPT = "The members' data differ, and etcd refuses requests.";

function alarmRows(name: string, signal: SignalName, meaning: string, refusal: RegExp, refused: string): MessageRow[] {
  const alarm = { signal, meaning, when: new RegExp(name), field: "", detail: `${name} alarm` };
  return [
    {
      ...alarm,
      state: "raised",
      messages: ["alarm raised"],
      patterns: [/^alarm \w+ raised by peer (?<peer>[0-9a-f]{1,16})/, /^alarm raised memberID:/],
      examples: [`alarm ${name} raised by peer a1`, `alarm raised memberID:1 alarm:${name}`],
    },
    {
      ...alarm,
      state: "cleared",
      meaning: `The ${name} alarm is over.`,
      patterns: [/^alarm disarmed/],
      examples: [{ msg: "alarm disarmed", alarm: name }],
    },
    // 3.6 logs no alarm lines, so the refusals and the failed health checks are all there is.
    {
      ...alarm,
      when: refusal,
      detail: refused,
      patterns: [/^failed to apply request/],
      examples: [{ msg: "failed to apply request", error: refused }],
    },
    {
      ...alarm,
      messages: ["serving /health false due to an alarm", "Health check error"],
      patterns: [/^\/health error/],
      examples: [`/health error due to ${name}`],
    },
  ];
}

const REJECTED = /^rejected connection(?: from "?(?<address>[^\s"]+)"? \(error "(?<detail>.{1,1000})", ServerName)?/;
const TLS_ERROR = /x509:|tls:|certificate/;

/** The troubles that etcd names outright. */
export const conditionRows: readonly MessageRow[] = [
  ...alarmRows(
    "NOSPACE",
    "no-space",
    FULL,
    /etcdserver: (?:no space|mvcc: database space exceeded)/,
    "etcdserver: no space",
  ),
  ...alarmRows("CORRUPT", "corruption", CORRUPT, /etcdserver: corrupt cluster/, "etcdserver: corrupt cluster"),
  {
    signal: "no-space",
    meaning: FULL,
    messages: ["message exceeded backend quota; raising alarm"],
    patterns: [/^applying raft message exceeded backend quota/],
    examples: ["applying raft message exceeded backend quota"],
    detail: "backend quota exceeded",
    details: ({ fields }) => ({ quotaBytes: fields.number("quota-size-bytes") }),
  },
  {
    signal: "corruption",
    state: "differs",
    meaning: "A peer's data hash differs from this member's at the same revision.",
    messages: ["found different hash values from remote peer", "same compact revision then hashes must match"],
    patterns: [
      /^[0-9a-f]{1,16}'s hash \d+ != (?<peer>[0-9a-f]{1,16})/,
      /^hash \d+ at revision \d+ from member (?<peer>[0-9a-f]{1,16})/,
    ],
    examples: ["a1's hash 1 != b2's hash 2", "hash 1 at revision 9 from member b2"],
    detail: "a peer's hash differs",
  },
  {
    signal: "corruption",
    meaning: "A check of the members' hashes found that their data differ.",
    messages: ["found hash mismatch", "failed compaction hash check"],
    patterns: [/^mismatched hashes \d/],
    examples: ["mismatched hashes 1 and 2 for revision 9"],
  },
  {
    signal: "corruption",
    meaning: "A check of the members' hashes found that those in peer-ids differ from the majority.",
    messages: ["Detected compaction hash mismatch"],
    fields: { peers: "peer-ids", hasMajority: "quorum-exist" },
  },
  {
    // Anyone may send plain HTTP to the peer port, but only a peer shows a certificate there.
    signal: "peer-tls",
    meaning: "A peer's TLS connection was refused.",
    patterns: [REJECTED],
    // Only a peer's certificate is checked against the address that it comes from.
    when: /on peer endpoint.*certificate|does not match any of DNSNames/,
    fields: { address: "remote-addr" },
    examples: [{ msg: "rejected connection on peer endpoint", error: "tls: bad certificate" }],
  },
  {
    signal: "tls",
    meaning: "A TLS connection was refused.",
    patterns: [REJECTED],
    fields: { address: "remote-addr" },
    when: TLS_ERROR,
    examples: ['rejected connection from "10.0.0.2:1" (error "tls: bad certificate", ServerName "")'],
  },
  {
    isRoutine: true,
    meaning:
      "A connection was closed before its TLS handshake, as a port probe's is. To silence this, have the probe ask /health on the metrics port, or move to 3.5.24 or later.",
    patterns: [/^rejected connection/],
    examples: [{ msg: "rejected connection", error: "EOF" }],
  },
  {
    // Go's HTTP server writes it through the standard logger, which has no level.
    meaning: "A client's connection could not be accepted.",
    isWarning: true,
    isFailure: true,
    patterns: [/^http: Accept error: /, /^Accept error: /, /^\d{4}\/\d\d\/\d\d \S+ http: Accept error: /],
    examples: ["http: Accept error: x", "Accept error: x", "2025/03/04 10:00:00 http: Accept error: x"],
  },
  {
    signal: "clock-drift",
    meaning: "This host's clock is over a second ahead of a peer's.",
    messages: ["prober found high clock drift"],
    patterns: [/^the clock difference against peer (?<peer>[0-9a-f]{1,16}) is too high \[(?<detail>\S+) /],
    examples: ["the clock difference against peer b2 is too high [2s > 1s]"],
    field: "clock-drift",
    fields: { rtt: "rtt" },
  },
  {
    signal: "cluster-id-mismatch",
    meaning: "A peer belongs to another cluster, so its messages are ignored.",
    patterns: [
      /^request (?:received was ignored \()?cluster ID mismatch(?: \(?got (?<detail>\w+) want (?<local>\w+))?/,
      /^streaming request ignored \(cluster ID mismatch(?: got (?<detail>\w+) want (?<local>\w+))?/,
      /^request sent was ignored.{0,40}cluster ID mismatch(?:: (?:peer|remote)\[(?<peer>[0-9a-f]{1,16})\]=(?<detail>\w+), local=(?<local>\w+))?/,
    ],
    examples: [
      "request cluster ID mismatch (got c1 want c2)",
      "streaming request ignored (cluster ID mismatch got c1 want c2)",
      "request sent was ignored (cluster ID mismatch: peer[b2]=c1, local=c2)",
    ],
    field: "remote-peer-cluster-id",
    fields: { local: "local-member-cluster-id" },
    detail: "",
  },
];
