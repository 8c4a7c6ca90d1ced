import { listInWords, MINUTE_MS, plural, SECOND_MS } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { hostAndPort, peerUrlOf } from "../../members/addresses.ts";
import type { TlsReason } from "../../remedies/remedy.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { observersOf, oddOneOut, whenLogged } from "../when-logged.ts";

/** A peer that fails is reported every 5 s, and dials far more often. */
const PEER_QUIET_MS = 12 * SECOND_MS;

/** The first whose pattern is in the error applies. */
const REASONS = [
  { reason: null, pattern: /remote error/, meaning: "the other side refused etcd's certificate" },
  { reason: "expired", pattern: /expired/, meaning: "a certificate has expired or is not yet valid" },
  {
    reason: "wrong-ca",
    pattern: /unknown authority/,
    meaning: "the other side's certificate is from a CA that etcd does not trust",
  },
  {
    reason: "wrong-name",
    pattern: /does not match any of|is valid for|not valid for any names|any IP SANs/,
    meaning: "a certificate does not name the address that it is used from",
  },
  {
    reason: "not-allowed",
    pattern: /authentication failed|revoked|incompatible key usage/,
    meaning: "a certificate is not among those allowed, or not allowed for this use",
  },
  {
    reason: "plain-http",
    pattern: /does not look like a TLS handshake|oversized record|HTTP response to HTTPS/,
    meaning: "one side spoke plain HTTP to the other's TLS",
  },
  { reason: "no-certificate", pattern: /provide a certificate/, meaning: "a client sent no certificate" },
] as const;

function reasonOf(error: string): { readonly reason: TlsReason | null; readonly meaning: string } {
  return REASONS.find(({ pattern }) => pattern.test(error)) ?? { reason: null, meaning: "the handshake was refused" };
}

/** Where the refused connections came from, if the lines say. */
function sourceOf({ logged }: Occurrence): string | undefined {
  const address = logged.findLast(({ signal }) => signal.fields.address)?.signal.fields.address;
  return /^\[?(\w[\w.:]*?)\]?:\d+$/.exec(address ?? "")?.[1];
}

/** etcd's own gRPC gateway dials it once as it starts, which fails harmlessly if its certificate is for servers only. */
function isOwnGateway({ member, signal, count }: Occurrence): boolean {
  const isAtStart = member.runs.some(
    ({ servingMs }) => servingMs !== null && Math.abs(signal.lastMs - servingMs) < SECOND_MS,
  );
  return isAtStart && signal.detail.includes("key usage") && count <= 2 * member.runs.length;
}

/** Older versions do not say which port refused. Peers that fail each other's certificates explain it, and say why. */
function isFromPeers({ member, signal }: Occurrence): boolean {
  return (
    signal.detail.includes("remote error") &&
    member.streams.some(({ signals }) =>
      signals.some(
        ({ id, startMs, lastMs }) =>
          id === "peer-tls" && startMs <= signal.startMs + PEER_QUIET_MS && lastMs >= signal.lastMs - PEER_QUIET_MS,
      ),
    )
  );
}

function clientTls(found: Occurrence): Account | null {
  if (isOwnGateway(found) || isFromPeers(found)) return null;
  const { member, signal, count } = found;
  const { reason, meaning } = reasonOf(signal.detail);
  const source = sourceOf(found);
  return {
    subject: subjectOf(member),
    reason,
    summary: `${plural(count, "TLS connection")} failed on ${member.label}: ${meaning} (${signal.subject}).`,
    remedy: {
      for: "client-tls",
      subject: subjectOf(member),
      reason,
      isOwnRefused: signal.detail.includes("remote error"),
      source: source ?? null,
    },
    // A misconfigured client keeps trying. One or two are somebody's curl.
    ...(reason === "plain-http" && count <= 2 ? { severity: "info" } : {}),
  };
}

function peerTls(found: Occurrence): Account {
  const { cluster, logged, member } = found;
  const odd = oddOneOut(found, 1);
  const others = observersOf(logged.filter((seen) => seen.member !== odd?.member));
  // The side that refuses a certificate is the one that logs why.
  const { detail } = (logged.find(({ signal }) => !signal.detail.includes("remote error")) ?? found).signal;
  const { reason, meaning } = reasonOf(detail);
  const peerUrl = odd && peerUrlOf(cluster, odd);
  const address = odd ? (peerUrl ? hostAndPort(peerUrl)[0] : undefined) : sourceOf(found);
  return {
    subject: odd ?? (others.length === 1 ? subjectOf(member) : null),
    reason,
    // A client's bad certificate does not keep the members apart, but a peer's does.
    rootOf: ["no-quorum", "partition"],
    variant: "peers",
    summary: `TLS with ${odd ? `peer ${odd.label}` : address ? `the peer at ${address}` : "a peer"} failed on ${listInWords(others)}: ${meaning}.`,
    remedy: { for: "peer-tls", peer: odd, observer: subjectOf(member), reason, source: sourceOf(found) ?? null },
  };
}

export const tls = defineCause({
  id: "tls",
  title: "TLS",
  isNeverCleared: true,
  detect: (cluster) => [
    // gRPC clients back off for up to two minutes between attempts.
    ...whenLogged("tls", { severity: "warning", overAfterMs: 2 * MINUTE_MS, isPerMember: true, explain: clientTls })(
      cluster,
    ),
    ...whenLogged("peer-tls", { severity: "warning", overAfterMs: PEER_QUIET_MS, explain: peerTls })(cluster),
  ],
});
