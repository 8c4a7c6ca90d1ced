/** What the certificates themselves say is wrong. */

import { maxBy, minBy, uniqBy } from "es-toolkit";
import type { Certificate, CertificateFile, CertificateRole } from "../../probes/certificates/reading.ts";
import { certificatesOf } from "../../store/selectors/certificates.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";
import { DAY_MS, formatDateTime, formatSpan, listInBrief, plural } from "../../text/format.ts";
import { subjectOf } from "../cluster.ts";
import type { CertificateFault } from "../remedies/tls.ts";

/** Long enough to plan a renewal of every control-plane node. */
export const EXPIRY_WARNING_MS = 30 * DAY_MS;

const isCa = ({ role }: CertificateFile): boolean => role.endsWith("-ca");

const filesOf = (state: State, member: Member): readonly CertificateFile[] =>
  certificatesOf(state, member)?.sample.files ?? [];

/**
 * Every certificate in a chain must be valid. A CA file needs only one, among those that signed something here if any
 * did: an old CA stays in the file while it is replaced.
 */
function deciding(file: CertificateFile, all: readonly CertificateFile[], nowMs: number): readonly Certificate[] {
  if (!isCa(file)) return file.certificates;
  const signers = all.flatMap(({ certificates }) => certificates.flatMap(({ signedBy }) => signedBy));
  const inUse = file.certificates.filter(({ key }) => signers.includes(key));
  const candidates = inUse.length > 0 ? inUse : file.certificates;
  const begun = candidates.filter(({ notBeforeMs }) => notBeforeMs <= nowMs);
  const best = maxBy(begun.length > 0 ? begun : candidates, ({ notAfterMs }) => notAfterMs);
  return best ? [best] : [];
}

export interface Validity {
  readonly role: CertificateRole;
  readonly path: string;
  readonly fromMs: number;
  readonly untilMs: number;
}

/** Of each file that was read on a member's host, the soonest to expire first. */
export function validitiesOf(state: State, member: Member, nowMs: number): Validity[] {
  const files = filesOf(state, member);
  return uniqBy(files, ({ path }) => path)
    .flatMap((file) => {
      const certificates = deciding(file, files, nowMs);
      const [last, first] = [
        maxBy(certificates, ({ notBeforeMs }) => notBeforeMs),
        minBy(certificates, ({ notAfterMs }) => notAfterMs),
      ];
      return last && first
        ? { role: file.role, path: file.path, fromMs: last.notBeforeMs, untilMs: first.notAfterMs }
        : [];
    })
    .sort((a, b) => a.untilMs - b.untilMs);
}

/** These hold whether or not a connection has failed yet. Those that are invalid now come first. */
export function dateFaultsOf(state: State, member: Member, nowMs: number): CertificateFault[] {
  const faults = validitiesOf(state, member, nowMs).flatMap(({ role, path, fromMs, untilMs }): CertificateFault[] => {
    const file = { subject: subjectOf(member), role, path };
    if (fromMs > nowMs) return [{ ...file, reason: "not-yet-valid", atMs: fromMs }];
    if (untilMs - nowMs >= EXPIRY_WARNING_MS) return [];
    return [{ ...file, reason: untilMs <= nowMs ? "expired" : "expiring", atMs: untilMs }];
  });
  return faults.toSorted((a, b) => Number(a.reason === "expiring") - Number(b.reason === "expiring"));
}

function distrust(
  owner: Member,
  own: CertificateFile | undefined,
  truster: Member,
  ca: CertificateFile | undefined,
): CertificateFault[] {
  const [first] = own?.certificates ?? [];
  if (!own || !first || !ca || ca.certificates.length === 0) return [];
  const vouching = own.certificates.flatMap(({ key, signedBy }) => [key, ...signedBy]);
  if (ca.certificates.some(({ key }) => vouching.includes(key))) return [];
  // Signatures are checked only against the CAs on the certificate's own host, so a namesake on another may be its CA.
  const issuers = own.certificates.map(({ issuer }) => issuer);
  const isUnchecked = owner !== truster && own.certificates.every(({ signedBy }) => signedBy.length === 0);
  if (isUnchecked && ca.certificates.some(({ subject }) => issuers.includes(subject))) return [];
  const trusting = { role: ca.role, path: ca.path };
  return [
    {
      subject: subjectOf(owner),
      role: own.role,
      path: own.path,
      reason: "wrong-ca",
      issuer: first.issuer,
      trusting,
      truster: subjectOf(truster),
    },
  ];
}

function misuse(member: Member, file: CertificateFile | undefined): CertificateFault[] {
  const [first] = file?.certificates ?? [];
  if (!file || !first) return [];
  const about = { subject: subjectOf(member), role: file.role, path: file.path };
  const [address] = first.unnamed;
  return [
    ...(address ? [{ ...about, reason: "wrong-name", address, names: first.names } as const] : []),
    ...(first.isForClients || file.role === "server" ? [] : [{ ...about, reason: "not-allowed" } as const]),
  ];
}

/**
 * What would make a handshake fail on the client port of these members, or between any two of them. Set-ups that work have
 * some of these too, such as an advertised name that nobody dials, so they only explain a failure that was logged.
 */
export function handshakeFaults(
  state: State,
  port: "client" | "peer",
  members: readonly Member[],
  nowMs: number,
): CertificateFault[] {
  const fileOf = (member: Member, role: CertificateRole) => filesOf(state, member).find((file) => file.role === role);
  return members.flatMap((member) => {
    const own = (role: CertificateRole) => fileOf(member, role);
    const files = filesOf(state, member).filter(({ role }) => role.startsWith("peer") === (port === "peer"));
    const dates = dateFaultsOf(state, member, nowMs).filter(
      ({ reason, path }) => reason !== "expiring" && files.some((file) => file.path === path),
    );
    if (port === "peer")
      return [
        ...dates,
        ...members.flatMap((other) => distrust(member, own("peer"), other, fileOf(other, "peer-ca"))),
        ...misuse(member, own("peer")),
      ];
    return [
      ...dates,
      ...distrust(member, own("server"), member, own("apiserver-ca")),
      ...distrust(member, own("apiserver"), member, own("server-ca")),
      ...misuse(member, own("apiserver")),
      ...misuse(member, own("server")),
    ];
  });
}

const OWNERS: Readonly<Record<CertificateRole, string>> = {
  server: "etcd's certificate",
  "server-ca": "etcd's CA for clients",
  peer: "etcd's peer certificate",
  "peer-ca": "etcd's CA for peers",
  apiserver: "The apiserver's certificate for etcd",
  "apiserver-ca": "The apiserver's CA for etcd",
};

export const CERTIFICATE_FLAGS: Readonly<Record<CertificateRole, string>> = {
  server: "--cert-file",
  "server-ca": "--trusted-ca-file",
  peer: "--peer-cert-file",
  "peer-ca": "--peer-trusted-ca-file",
  apiserver: "--etcd-certfile",
  "apiserver-ca": "--etcd-cafile",
};

export function timeLeftInWords(leftMs: number): string {
  return leftMs >= 2 * DAY_MS ? plural(Math.floor(leftMs / DAY_MS), "day") : formatSpan(leftMs);
}

/** A sentence that names the file, and says what is wrong with it. */
export function faultInWords(fault: CertificateFault, nowMs: number): string {
  const file = `${OWNERS[fault.role]} on ${fault.subject.label}, ${fault.path},`;
  switch (fault.reason) {
    case "expired":
      return `${file} expired on ${formatDateTime(fault.atMs)}.`;
    case "expiring":
      return `${file} expires in ${timeLeftInWords(fault.atMs - nowMs)}, on ${formatDateTime(fault.atMs)}.`;
    case "not-yet-valid":
      return `${file} is not valid before ${formatDateTime(fault.atMs)}, so the clock there is behind, or was ahead where it was issued.`;
    case "wrong-ca": {
      const { issuer, trusting, truster, subject } = fault;
      const where = truster.member === subject.member ? "" : ` on ${truster.label}`;
      return `${file} was signed by "${issuer}", and ${CERTIFICATE_FLAGS[trusting.role]}${where}, ${trusting.path}, does not hold that CA.`;
    }
    case "wrong-name":
      return `${file} does not name ${fault.address}${fault.names.length > 0 ? `, only ${listInBrief(fault.names)}` : " or any other address"}.`;
    case "not-allowed":
      return `${file} is not for clients: its extended key usage lacks clientAuth.`;
  }
}
