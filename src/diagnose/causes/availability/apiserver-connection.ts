import { maxBy, sumBy } from "es-toolkit";
import { type ComponentBurst, isOnHostOf, stepAt } from "../../../store/selectors/kubernetes.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { settingsOf } from "../../../store/selectors/settings.ts";
import { SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";

/** gRPC waits up to two minutes between dials. */
export const REDIAL_MS = 150 * SECOND_MS;
const LOOPBACK = /^(?:127\.[\d.]+|localhost|\[::1\])$/;

function split(address: string): { readonly host: string; readonly port: string } {
  const colon = address.includes(":") ? address.lastIndexOf(":") : address.length;
  return { host: address.slice(0, colon), port: address.slice(colon + 1) };
}

function urlsOf(member: Member, flag: "listen-client-urls" | "advertise-client-urls"): string[] {
  return settingsOf(member)[flag]?.match(/https?:\/\/[\w.:[\]-]+/g) ?? [];
}

function addressesOf(member: Member): ReturnType<typeof split>[] {
  const urls = [...urlsOf(member, "listen-client-urls"), ...urlsOf(member, "advertise-client-urls")];
  return urls.map((url) => split(url.replace(/^\w+:\/\//, "")));
}

/** The member that the apiserver means by an address, if its log was read. */
export function memberDialled({ members }: Cluster, { address, log }: ComponentBurst): Member | undefined {
  const { host } = split(address ?? "localhost:");
  if (LOOPBACK.test(host)) {
    const isOnly =
      members.length === 1 && (log.node === null || members[0]?.streams.every(({ ref }) => ref.origin === null));
    return members.find((member) => isOnly || isOnHostOf(log, member));
  }
  const onHost = members.filter((member) => addressesOf(member).some((own) => own.host === host));
  return onHost.find((member) => listensAt(member, address)) ?? onHost[0];
}

/** Null if its log does not say where it listens. */
export function listensAt(member: Member, address: string | null): boolean | null {
  if (address === null || urlsOf(member, "listen-client-urls").length === 0) return null;
  const { host, port } = split(address);
  const isHost = (own: string): boolean =>
    own === host || own === "0.0.0.0" || own === "[::]" || (LOOPBACK.test(own) && LOOPBACK.test(host));
  return addressesOf(member).some((own) => own.port === port && isHost(own.host));
}

const MEANINGS: Readonly<Record<string, string>> = {
  refused: "the connection is refused",
  "no-port": "the address has no port",
  dns: "the name does not resolve",
  unreachable: "nothing answers there",
  certificate: "one side does not accept the other's certificate",
  "missing-file": "it cannot read its certificate files for etcd",
  "plain-http": "it speaks TLS, and etcd there speaks plain HTTP",
  closed: "the connection is closed before it is set up",
};

/** `bursts` are one apiserver's failed dials, oldest first, that nothing in etcd's own log accounts for. */
export function failedConnection(
  cluster: Cluster,
  bursts: readonly [ComponentBurst, ...ComponentBurst[]],
  nowMs: number,
): Draft {
  const [startMs, endMs] = [bursts[0].firstMs, Math.max(...bursts.map(({ lastMs }) => lastMs))];
  const starts = bursts[0].log.steps.flatMap(({ step, atMs }) => (step === "started" ? atMs : []));
  // Each start may have other flags, so only the failures of the latest one say what is wrong.
  const startedMs = starts.findLast((atMs) => atMs <= endMs) ?? startMs;
  const latest = bursts.filter(({ lastMs }) => lastMs >= startedMs);
  const main = maxBy(latest, ({ count }) => count) ?? bursts[0];
  const { address, log } = main;
  const member = memberDialled(cluster, main);
  const isWrong = member !== undefined && listensAt(member, address) === false;
  const reason = isWrong ? "wrong-address" : (main.reason ?? "refused");
  const urls = member ? urlsOf(member, "listen-client-urls").join(",") : "";
  const why = isWrong ? `etcd listens on ${urls}` : MEANINGS[reason];
  const restartedMs = starts.find((atMs) => atMs > endMs) ?? Number.POSITIVE_INFINITY;
  const failedSince = log.bursts.filter(
    ({ symptom, lastMs }) => symptom === "cannot-reach-etcd" && lastMs > restartedMs,
  );
  const isMended = failedSince.length > 0 && failedSince.every((dial) => dial.address !== address);
  const isBack = log.steps.some(({ step, atMs }) => step === "serving" && atMs > endMs);
  // One that is starting stays down until it has connected.
  const isDown = stepAt(log, endMs) === "started" || reason === "missing-file";
  const ongoing = !isBack && !isMended && (isDown || nowMs - endMs < REDIAL_MS);
  const subject = member ? subjectOf(member) : null;
  const unread = member ? "" : " No member whose log was read has that address.";
  return {
    severity: ongoing && isDown ? "critical" : "warning",
    confidence: member || sumBy(bursts, ({ count }) => count) > 10 ? "certain" : "likely",
    subject,
    reason,
    variant: `${log.node} ${reason}`,
    startMs,
    endMs,
    ongoing,
    summary: `The apiserver${log.node ? ` on ${log.node}` : ""} ${ongoing ? "cannot" : "could not"} reach etcd${address ? ` at ${address}` : ""}: ${why}.${unread}`,
    evidence: [main.line],
    remedy: { for: "apiserver-connection", subject, reason, ...split(address ?? ":"), listenUrls: urls },
  };
}

/** Found by `withKubernetes`, once it is known what etcd's own log explains. */
export const apiserverConnection = defineCause({ id: "apiserver-connection", title: "apiserver connection" });
