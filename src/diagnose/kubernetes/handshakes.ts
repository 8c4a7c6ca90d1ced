/** A connection has two ends. etcd sees only that a handshake failed, while the apiserver's log says why, and when it got in. */

import { quoted } from "../../parse/messages/row.ts";
import type { ComponentBurst } from "../../store/selectors/kubernetes.ts";
import { formatClock } from "../../text/format.ts";
import { isAlert, tlsReasonOf } from "../certificates/errors.ts";
import type { Finding } from "../types.ts";

function withApiserversError(found: Finding, dials: readonly ComponentBurst[]): Finding {
  const refusal = dials.findLast(({ reason }) => reason === "certificate")?.line;
  const error =
    refusal &&
    (/x509: [^"\\]{1,300}/.exec(refusal.text) ?? /(?:remote error: )?tls: [^"\\]{1,300}/.exec(refusal.text))?.[0];
  const { remedy } = found;
  if (!error || remedy.for === "peer-tls") return found;
  const told = {
    ...found,
    summary: `${found.summary} The apiserver says "${quoted(error)}".`,
    evidence: [...new Set([...found.evidence, refusal])],
  };
  // The files themselves have shown what is wrong.
  if (remedy.for === "certificate") return told;
  const refused = isAlert(error) ? "apiserver" : "etcd";
  const reason = refused === "etcd" ? tlsReasonOf(error).reason : remedy.for === "client-tls" ? remedy.reason : null;
  return {
    ...told,
    reason: found.cause === "tls" ? reason : found.reason,
    remedy: { for: "apiserver-tls", subject: found.subject, reason, refused },
  };
}

/** `bursts` are the lines of Kubernetes' components that the finding accounts for. */
export function withHandshakes(logged: Finding, bursts: readonly ComponentBurst[]): Finding {
  const dials = bursts.filter(({ symptom }) => symptom === "cannot-reach-etcd");
  if ((logged.cause !== "tls" && logged.cause !== "apiserver-connection") || dials.length === 0) return logged;
  const found = withApiserversError(logged, dials);
  const lastMs = Math.max(found.endMs, ...dials.map((dial) => dial.lastMs));
  const returns = dials.map(({ log }) => log.steps.find(({ step, atMs }) => step === "serving" && atMs > lastMs));
  if (returns.every((step) => step !== undefined)) {
    const backMs = Math.max(...returns.map(({ atMs }) => atMs));
    return {
      ...found,
      ongoing: false,
      effects: [...found.effects, `kube-apiserver has been connected again since ${formatClock(backMs)}.`],
    };
  }
  const isDown = dials.some(({ log }, index) => !returns[index] && log.steps.at(-1)?.step === "started");
  return found.cause === "tls" && found.ongoing && isDown ? { ...found, severity: "critical" } : found;
}
