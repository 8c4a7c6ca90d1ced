import { maxBy } from "es-toolkit";
import { linesOf, type SlowRequest } from "../../../store/requests/request.ts";
import { busyMs } from "../../../store/requests/slow-periods.ts";
import { formatDuration, plural } from "../../../text/format.ts";
import { splitKubernetesKey, withoutRoot } from "../../../text/kubernetes-keys.ts";
import { subjectOf } from "../../cluster.ts";
import { askerOf, clientInWords, clientsBehind } from "../../kubernetes/clients.ts";
import { defineCause } from "../define.ts";
import { type StallCause, suspectsAmong, tellingLine } from "./stall.ts";

/** The large reads must have been running for at least this share of the time that anything was slow. */
const EXPLAINED_SHARE = 0.5;

/** The apiserver counts each resource about once a minute, and from Kubernetes 1.34 reads all its keys to do so. */
function isApiserverPoll(request: SlowRequest): boolean {
  const key = splitKubernetesKey(request.key ?? "");
  const asksNoValues = linesOf(request).some(
    ({ text }) => /(?:keys|count)_only:true/.test(text) && !/ limit:/.test(text),
  );
  return asksNoValues && key?.namespace === null && key.name === "";
}

/** The apiserver fills its cache in pages of 10,000, and from 1.34 reads each resource again every five minutes to check it. */
function isForApiserversCache(request: SlowRequest): boolean {
  const isItsPage = linesOf(request).some(({ text }) => / limit:10000 /.test(text));
  return isItsPage && splitKubernetesKey(request.key ?? "") !== null;
}

const explainsStall: StallCause = (stall) => {
  const served = maxBy(stall.members, ({ period }) => period.counts.largeReadMs);
  if (
    !served ||
    served.period.counts.largeReads === 0 ||
    stall.whole.counts.largeReadMs < busyMs(stall.whole) * EXPLAINED_SHARE
  )
    return null;
  const reads = served.period.large.filter(({ isWrite }) => !isWrite);
  const suspects = suspectsAmong(reads);
  const [largest] = suspects;
  const isPoll = reads.length > 0 && reads.every(isApiserverPoll);
  const { culprits, evidence } = clientsBehind(stall.cluster, isPoll ? [] : reads);
  const [culprit] = culprits;
  const isCache = !culprit && reads.length > 0 && reads.every(isForApiserversCache);
  const ownWork = isPoll ? "own count of objects" : isCache ? "own cache, which it fills and checks" : null;
  const likely = culprit ? `, likely for ${clientInWords(culprit)}` : "";
  const asker = ownWork ? `, probably for the apiserver's ${ownWork}` : likely;
  const slowestMs = Math.max(
    0,
    ...[...reads, ...served.period.worst.filter(({ key }) => key === largest?.key)].map(({ durationMs }) => durationMs),
  );
  const what = largest ? `: ${withoutRoot(largest.key)} (${largest.what}) took up to ${formatDuration(slowestMs)}` : "";
  return {
    confidence: "likely",
    subject: subjectOf(served.member),
    summary: `${served.member.label} served ${plural(served.period.counts.largeReads, "very large read")}${asker}${what}.`,
    suspects,
    culprits,
    evidence: [...(reads.length > 0 ? reads : served.period.worst).slice(0, 3).map(tellingLine), ...evidence],
    remedy: ownWork ? { for: "too-many-objects" } : { for: "expensive-read", asker: askerOf(reads, culprits) },
  };
};

export const expensiveRead = defineCause({
  id: "expensive-read",
  title: "expensive read",
  election: "held-up",
  explainsStall,
});
