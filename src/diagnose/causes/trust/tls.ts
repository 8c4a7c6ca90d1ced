import { PROBER_MS } from "../../../cluster/margins.ts";
import { listInWords, MINUTE_MS, plural, SECOND_MS } from "../../../text/format.ts";
import { isAlert, tlsReasonOf } from "../../certificates/errors.ts";
import { withCertificates } from "../../certificates/findings.ts";
import { subjectOf } from "../../cluster.ts";
import { hostAndPort, peerUrlOf } from "../../members/addresses.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { observersOf, oddOneOut, whenLogged } from "../when-logged.ts";

/** A peer that fails is reported every 5 s, and dials far more often. */
const PEER_QUIET_MS = 12 * SECOND_MS;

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
  const isOnClientPort = signal.lines.some(({ text }) => text.includes("on client endpoint"));
  return (
    !isOnClientPort &&
    isAlert(signal.detail) &&
    member.streams.some(({ signals }) =>
      signals.some(
        ({ id, startMs, lastMs }) =>
          id === "peer-tls" && startMs <= signal.startMs + PROBER_MS && lastMs >= signal.lastMs - PROBER_MS,
      ),
    )
  );
}

function clientTls(found: Occurrence): Account | null {
  if (isOwnGateway(found) || isFromPeers(found)) return null;
  const { member, signal, count } = found;
  const { reason, meaning } = tlsReasonOf(signal.detail);
  const source = sourceOf(found);
  return {
    subject: subjectOf(member),
    reason,
    summary: `${plural(count, "TLS connection")} failed on ${member.label}: ${meaning} (${signal.subject}).`,
    remedy: {
      for: "client-tls",
      subject: subjectOf(member),
      reason,
      isOwnRefused: isAlert(signal.detail),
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
  const { detail } = (logged.find(({ signal }) => !isAlert(signal.detail)) ?? found).signal;
  const { reason, meaning } = tlsReasonOf(detail);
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
  detect: (cluster) =>
    withCertificates(cluster, [
      // gRPC clients back off for up to two minutes between attempts.
      ...whenLogged("tls", { severity: "warning", overAfterMs: 2 * MINUTE_MS, isPerMember: true, explain: clientTls })(
        cluster,
      ),
      ...whenLogged("peer-tls", { severity: "warning", overAfterMs: PEER_QUIET_MS, explain: peerTls })(cluster),
    ]),
});
