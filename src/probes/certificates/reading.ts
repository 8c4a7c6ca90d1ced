import * as z from "zod/mini";

const text = z.string().check(z.maxLength(1024));
const few = z.array(text).check(z.maxLength(64));

/** What a file is for. `server` and `peer` are etcd's own, and `apiserver` is the apiserver's for etcd. Each has its CA file. */
export const ROLES = ["server", "server-ca", "peer", "peer-ca", "apiserver", "apiserver-ca"] as const;

const certificate = z.object({
  subject: text,
  issuer: text,
  notBeforeMs: z.number(),
  notAfterMs: z.number(),
  /** Its DNS names and IP addresses. */
  names: few,
  /** The addresses at which it is presented, and which it does not name. */
  unnamed: few,
  isForClients: z.boolean(),
  /** Hashes of public keys, which a CA keeps when it is renewed: its own, and those of this host's CAs that signed it. */
  key: text,
  signedBy: few,
});

const file = z.object({
  role: z.enum(ROLES),
  /** As its process names it. */
  path: text,
  /** Why it was not read. */
  problem: z.nullable(text),
  /** For a CA file, each CA. For any other, the certificate and then those that lead to its CA. */
  certificates: z.array(certificate).check(z.maxLength(64)),
});

/** The reply of the certificates probe, for one member. It has no files if that member uses no TLS. */
export const certificatesReading = z.object({ files: z.array(file).check(z.maxLength(ROLES.length)) });

export type CertificatesReading = z.infer<typeof certificatesReading>;
export type CertificateFile = z.infer<typeof file>;
export type Certificate = z.infer<typeof certificate>;
export type CertificateRole = CertificateFile["role"];
