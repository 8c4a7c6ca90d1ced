import type { TlsReason } from "../remedies/tls.ts";

/** The side that refuses a certificate logs why. The other side logs only an alert, as a "remote error". */
export const isAlert = (error: string): boolean => error.includes("remote error");

/** Go's errors for a failed handshake. The first whose pattern is in the error applies. */
const REASONS: readonly { readonly reason: TlsReason; readonly pattern: RegExp; readonly meaning: string }[] = [
  {
    reason: "not-yet-valid",
    pattern: /current time \S+ is before/,
    meaning: "a certificate is not yet valid, so the clock is behind here, or was ahead where that was issued",
  },
  { reason: "expired", pattern: /current time \S+ is after/, meaning: "a certificate has expired" },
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
];

/** `meaning` is worded for an error in etcd's log. */
export function tlsReasonOf(error: string): { readonly reason: TlsReason | null; readonly meaning: string } {
  if (isAlert(error)) return { reason: null, meaning: "the other side refused etcd's certificate" };
  return REASONS.find(({ pattern }) => pattern.test(error)) ?? { reason: null, meaning: "the handshake was refused" };
}
