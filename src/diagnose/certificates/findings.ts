/** Brings what the certificates say together with the handshakes that failed. */

import { certificatesOf } from "../../store/selectors/certificates.ts";
import { settingsOf } from "../../store/selectors/settings.ts";
import type { Cluster } from "../cluster.ts";
import type { CertificateFault } from "../remedies/tls.ts";
import type { Draft } from "../types.ts";
import { dateFaultsOf, faultInWords, handshakeFaults } from "./faults.ts";

/** The files are read as they are now, so they explain only a failure that is going on, and only if they agree with its error. */
function faultBehind({ state, members, nowMs }: Cluster, { remedy, ongoing }: Draft): CertificateFault | undefined {
  if (!ongoing || (remedy.for !== "client-tls" && remedy.for !== "peer-tls")) return undefined;
  const { reason } = remedy;
  const agrees = (fault: CertificateFault): boolean =>
    reason === null || fault.reason === reason || (reason === "expired" && fault.reason === "not-yet-valid");
  if (remedy.for === "peer-tls") {
    const faults = handshakeFaults(state, "peer", members, nowMs).filter(agrees);
    return faults.find(({ subject }) => subject.member === remedy.peer?.member) ?? faults[0];
  }
  const { member } = remedy.subject;
  // The apiserver is the only client whose files are known, and it dials its own host's etcd from that host.
  const mayBeApiserver =
    remedy.source === null ||
    /^(?:127\.|::1$)/.test(remedy.source) ||
    (settingsOf(member)["advertise-client-urls"] ?? "").includes(`/${remedy.source}:`);
  const involved = remedy.isOwnRefused
    ? ["server", ...(mayBeApiserver ? ["apiserver-ca"] : [])]
    : ["server-ca", ...(mayBeApiserver ? ["apiserver"] : [])];
  return handshakeFaults(state, "client", member ? [member] : [], nowMs).find(
    (fault) => agrees(fault) && involved.includes(fault.role) && (mayBeApiserver || fault.reason !== "wrong-ca"),
  );
}

function evidenceFor({ state }: Cluster, { subject: { member } }: CertificateFault): Draft["evidence"] {
  const reading = member && certificatesOf(state, member);
  return reading ? [reading.line] : [];
}

function ahead(cluster: Cluster, fault: CertificateFault, others: readonly CertificateFault[]): Draft[] {
  const { subject, reason } = fault;
  const { state, nowMs } = cluster;
  const reading = subject.member && certificatesOf(state, subject.member);
  if (!reading) return [];
  return [
    {
      severity: "warning",
      confidence: "certain",
      subject,
      reason,
      variant: "certificate",
      startMs: reading.atMs,
      endMs: reading.atMs,
      ongoing: true,
      summary: faultInWords(fault, nowMs),
      effects: [
        ...(reason === "expiring"
          ? []
          : ["Connections that are open go on, but no new one that needs it can be made."]),
        ...others.map((other) => faultInWords(other, nowMs)),
      ],
      evidence: [reading.line],
      remedy: { for: "certificate", subject, fault },
    },
  ];
}

/** `logged` are the failed handshakes. Each names the file behind it, and a date that has done no harm yet is a finding of its own. */
export function withCertificates(cluster: Cluster, logged: readonly Draft[]): Draft[] {
  const { state, members, nowMs } = cluster;
  if (!state.samples.certificates) return [...logged];
  const blamed = logged.map((draft) => faultBehind(cluster, draft));
  const explained = logged.map((draft, index): Draft => {
    const fault = blamed[index];
    if (!fault) return draft;
    return {
      ...draft,
      confidence: "certain",
      reason: fault.reason,
      summary: `${draft.summary} ${faultInWords(fault, nowMs)}`,
      evidence: [...draft.evidence, ...evidenceFor(cluster, fault)],
      remedy: { for: "certificate", subject: fault.subject, fault },
    };
  });
  const unharmed = members.flatMap((member) => {
    const [first, ...others] = dateFaultsOf(state, member, nowMs).filter(
      ({ path }) => !blamed.some((fault) => fault?.subject.member === member && fault.path === path),
    );
    return first ? ahead(cluster, first, others) : [];
  });
  return [...explained, ...unharmed];
}
