import { systemErrorIn } from "../../../parse/messages/system-errors.ts";
import { MINUTE_MS } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";
import { shortWals } from "./short-wal.ts";

function explain({ member, signal, count }: Occurrence): Account {
  const reason = systemErrorIn(signal.detail) ?? (/permission denied/.test(signal.detail) ? "permission-denied" : null);
  const subject = subjectOf(member);
  return {
    subject,
    reason,
    summary: `${member.label} logged ${count === 1 ? "an error" : `${count} errors`} from its data folder: ${signal.detail}.`,
    remedy: reason ? { for: "failure", subject, reason, error: signal.detail } : { for: "storage-error", subject },
  };
}

// etcd tries some of these operations only every few minutes.
const loggedErrors = whenLogged("storage-error", {
  severity: "warning",
  overAfterMs: 6 * MINUTE_MS,
  isPerMember: true,
  explain,
});

export const storageError = defineCause({
  id: "storage-error",
  title: "storage error",
  isNeverCleared: true,
  detect: (cluster) => [...loggedErrors(cluster), ...shortWals(cluster)],
});
