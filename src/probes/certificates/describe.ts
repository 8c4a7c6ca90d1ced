import { createHash, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { clip } from "../../text/safe.ts";
import type { Certificate, CertificateFile, CertificateRole } from "./reading.ts";

/** One file that a process names. */
export interface NamedFile {
  readonly role: CertificateRole;
  readonly path: string;
  /** The hosts by which others reach whoever presents it. */
  readonly hosts: readonly string[];
  /** Its PEM blocks, or why it was not read. */
  readonly content: readonly string[] | string;
}

const CLIENT_AUTH = "1.3.6.1.5.5.7.3.2";
const ANY_USAGE = "2.5.29.37.0";
const MAX_LISTED = 64;

function parsed(block: string): X509Certificate[] {
  try {
    return [new X509Certificate(block)];
  } catch {
    return [];
  }
}

const keyOf = ({ publicKey }: X509Certificate): string =>
  createHash("sha256")
    .update(publicKey.export({ type: "spki", format: "der" }))
    .digest("hex")
    .slice(0, 32);

/** Node gives no name at all for a certificate whose subject is empty. */
const nameInWords = (name: string | undefined): string => clip((name ?? "").replaceAll("\n", ", "), 200);

const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  certificate.issuer === issuer.subject && certificate.verify(issuer.publicKey);

/** Go looks only at the alternative names, never at the subject. */
function isNamed(certificate: X509Certificate, host: string): boolean {
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: "never" })) !== undefined;
}

function describe(
  certificate: X509Certificate,
  hosts: readonly string[],
  signers: readonly X509Certificate[],
): Certificate {
  // Despite its name, this is the extended key usage. A certificate without one is good for anything.
  const usages: readonly string[] | undefined = certificate.keyUsage;
  return {
    subject: nameInWords(certificate.subject),
    issuer: nameInWords(certificate.issuer),
    notBeforeMs: Date.parse(certificate.validFrom),
    notAfterMs: Date.parse(certificate.validTo),
    names: Array.from(
      certificate.subjectAltName?.matchAll(/(?:DNS|IP Address):([^,]{1,253})/g) ?? [],
      ([, name = ""]) => name,
    ).slice(0, MAX_LISTED),
    unnamed: hosts.filter((host) => !isNamed(certificate, host)).slice(0, MAX_LISTED),
    isForClients: !usages || usages.includes(CLIENT_AUTH) || usages.includes(ANY_USAGE),
    key: keyOf(certificate),
    signedBy: [...new Set(signers.map(keyOf))].slice(0, MAX_LISTED),
  };
}

/** The facts about one host's certificates that can be kept. */
export function describeFiles(named: readonly NamedFile[]): CertificateFile[] {
  const files = named.map((file) => ({
    ...file,
    isCa: file.role.endsWith("-ca"),
    all: typeof file.content === "string" ? [] : file.content.flatMap(parsed),
  }));
  const authorities = files.flatMap(({ isCa, all }) => (isCa ? all : []));
  const signersOf = (certificate: X509Certificate) => authorities.filter((ca) => isSignedBy(certificate, ca));
  const inUse = new Set(files.flatMap(({ isCa, all }) => (isCa ? [] : all.flatMap(signersOf))));
  return files.map(({ role, path, hosts, content, isCa, all }) => {
    // A CA file may be the bundle of all public CAs, of which those that signed something here must not be cut off.
    const kept = isCa ? all.toSorted((a, b) => Number(inUse.has(b)) - Number(inUse.has(a))) : all;
    return {
      role,
      path,
      problem: typeof content === "string" ? content : all.length === 0 ? "it holds no certificate" : null,
      certificates: kept
        .slice(0, MAX_LISTED)
        .map((one, index) => describe(one, index === 0 ? hosts : [], isCa ? [] : signersOf(one))),
    };
  });
}
