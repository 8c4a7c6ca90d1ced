import { maxBy } from "es-toolkit";
import { busyMs } from "../../../store/requests/slow-periods.ts";
import { formatBytes, formatDuration, plural } from "../../../text/format.ts";
import { withoutRoot } from "../../../text/kubernetes-keys.ts";
import { subjectOf } from "../../cluster.ts";
import { askerOf, clientInWords, clientsBehind } from "../../kubernetes/clients.ts";
import { defineCause } from "../define.ts";
import { type StallCause, slownessInWords, suspectsAmong, tellingLine } from "./stall.ts";

/** A healthy disk syncs one megabyte in milliseconds, so one or two large writes are only suspects. */
const MIN_LARGE_WRITES = 3;
/** The others are the small writes that queued behind them. */
const MIN_SHARE_OF_WRITES = 0.25;

const explainsStall: StallCause = (stall) => {
  const taker = maxBy(stall.members, ({ period }) => period.counts.largeWrites);
  const { largeWrites: count = 0, sizedWrites = 0 } = taker?.period.counts ?? {};
  if (!taker || count < MIN_LARGE_WRITES || count < sizedWrites * MIN_SHARE_OF_WRITES) return null;
  const writes = taker.period.large.filter(({ isWrite }) => isWrite);
  if (writes.length === 0) return null;
  const isOneMember = stall.cluster.members.length === 1;
  const { culprits, evidence } = clientsBehind(stall.cluster, writes);
  const writer = culprits[0] ? `, likely from ${clientInWords(culprits[0])}` : "";
  return {
    culprits,
    confidence: "likely",
    // Every member has to write them, whichever one took them in.
    subject: isOneMember ? subjectOf(taker.member) : null,
    summary: `${isOneMember ? taker.member.label : "The cluster"} ${slownessInWords(stall)} under ${plural(count, "write")} of up to ${formatBytes(writes[0]?.sizeBytes ?? 0)}${writer}, which every member must sync to disk.`,
    suspects: suspectsAmong(writes),
    evidence: [...writes.slice(0, 3).map(tellingLine), ...evidence],
    remedy: { for: "large-writes", subject: subjectOf(taker.member), asker: askerOf(writes, culprits) },
  };
};

/** The delete must have been applying for at least this share of the time that anything was slow. */
const EXPLAINED_SHARE = 0.5;

/** A range is deleted in one apply, which every other write waits for. etcd does not log how many keys were in it. */
const rangeDelete: StallCause = (stall) => {
  const request = stall.members
    .flatMap(({ period }) => [...period.worst, ...(period.slowLocally ? [period.slowLocally] : [])])
    .find(
      ({ operation, applyMs }) =>
        operation === "range-delete" && (applyMs ?? 0) >= busyMs(stall.whole) * EXPLAINED_SHARE,
    );
  if (!request?.key) return null;
  const [only, ...others] = stall.cluster.members;
  const subject = only && others.length === 0 ? subjectOf(only) : null;
  return {
    confidence: "possible",
    subject,
    summary: `${subject?.label ?? "The cluster"} ${slownessInWords(stall)} while deleting a range of keys: ${withoutRoot(request.key)} took ${formatDuration(request.applyMs ?? 0)}, and other writes wait for that.`,
    suspects: [{ key: request.key, sizeBytes: null, what: "a range delete", isRange: true }],
    evidence: [tellingLine(request)],
    remedy: { for: "range-delete" },
  };
};

export const largeWrites = defineCause({
  id: "large-writes",
  title: "large writes",
  election: "held-up",
  explainsStall,
  mayExplainStall: rangeDelete,
});
