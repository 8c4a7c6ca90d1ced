import { systemErrorIn } from "../../../parse/messages/system-errors.ts";
import { formatSpan, MINUTE_MS } from "../../../text/format.ts";
import { subjectById, subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";

function explain({ cluster, member, signal, count, lengthMs }: Occurrence): Account {
  // The receiver's line names the sender, or nobody.
  const isSender = signal.lines.some(({ text }) => /to (?:send|be sent)/.test(text));
  const receiver = isSender && signal.peer ? subjectById(cluster, signal.peer) : subjectOf(member);
  const size = signal.fields.size ? ` of ${signal.fields.size}` : "";
  const times = count === 1 ? "once" : `${count} times in ${formatSpan(lengthMs)}`;
  const reason = isSender ? null : systemErrorIn(signal.detail);
  return {
    subject: receiver,
    reason,
    // One failure is a member that was restarted in the middle, and the leader tries again at once.
    severity: count > 1 || reason ? "warning" : "info",
    summary: `${receiver.label} needs a database snapshot${size} to catch up, and ${isSender ? `${member.label} failed to send it` : "failed to store it"} ${times}: ${signal.detail}.`,
    remedy: { for: "snapshot-transfer", receiver },
  };
}

export const snapshotTransfer = defineCause({
  id: "snapshot-transfer",
  title: "snapshot transfer",
  isNeverCleared: true,
  // One attempt on a large database can take minutes.
  detect: whenLogged("snapshot-transfer", {
    severity: "warning",
    overAfterMs: 3 * MINUTE_MS,
    isPerMember: true,
    explain,
  }),
});
