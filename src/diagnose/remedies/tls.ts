import type { CertificateRole } from "../../probes/certificates/reading.ts";
import type { Subject } from "../members/parties.ts";

export type TlsReason =
  "expired" | "not-yet-valid" | "wrong-ca" | "wrong-name" | "not-allowed" | "plain-http" | "no-certificate";

/** What is wrong with one file, as the file itself shows. */
export type CertificateFault = { readonly subject: Subject; readonly role: CertificateRole; readonly path: string } & (
  | { readonly reason: "expired" | "expiring" | "not-yet-valid"; readonly atMs: number }
  /** `trusting` is the CA file that lacks its issuer, on the host of `truster`. */
  | {
      readonly reason: "wrong-ca";
      readonly issuer: string;
      readonly trusting: { readonly role: CertificateRole; readonly path: string };
      readonly truster: Subject;
    }
  | { readonly reason: "wrong-name"; readonly address: string; readonly names: readonly string[] }
  /** Its extended key usage is for servers only, and it is used as a client's. */
  | { readonly reason: "not-allowed" }
);

export type TlsRemedy =
  | { readonly for: "certificate"; readonly subject: Subject; readonly fault: CertificateFault }
  /** `source` is the address that the refused connections came from. */
  | {
      readonly for: "client-tls";
      readonly subject: Subject;
      readonly reason: TlsReason | null;
      readonly isOwnRefused: boolean;
      readonly source: string | null;
    }
  | {
      readonly for: "peer-tls";
      readonly peer: Subject | null;
      readonly observer: Subject;
      readonly reason: TlsReason | null;
      readonly source: string | null;
    }
  /** The apiserver's own log says which side `refused` the other's certificate. */
  | {
      readonly for: "apiserver-tls";
      readonly subject: Subject | null;
      readonly reason: TlsReason | null;
      readonly refused: "etcd" | "apiserver";
    };
