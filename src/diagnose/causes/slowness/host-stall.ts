import { maxBy, sumBy } from "es-toolkit";
import { leaderAt } from "../../../cluster/history.ts";
import type { LineRef } from "../../../parse/events.ts";
import { SLOW_SYNC_MS } from "../../../probes/etcd-metrics.ts";
import type { HostSample } from "../../../probes/host/sample.ts";
import type { SlowPeriod } from "../../../store/requests/slow-periods.ts";
import type { TimedSample } from "../../../store/samples.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatDuration, formatSpan, listInWords } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { isStillStopped, SHORTAGES } from "../../host/accounts.ts";
import type { HostView } from "../../host/shortage.ts";
import { hostViewOf } from "../../host/shortage.ts";
import type { Explanation, Finding, MemberPeriod } from "../../types.ts";
import { defineCause } from "../define.ts";
import { lateHeartbeats } from "./late-heartbeats.ts";
import {
  hasPeers,
  largeRequestsNear,
  requestsInWords,
  type Stall,
  type StallCause,
  signsOf,
  slownessEvidence,
  slownessInWords,
  suspectsAmong,
  tellingLine,
} from "./stall.ts";

/** Under network delay, up to a sixth of the ReadIndex rounds find the apply loop behind; with a slow disk, a third or more. */
const LAGGING_SHARE = 0.3;
const MIN_LAGGING_ROUNDS = 3;
/** A leader sends heartbeats between syncs, and logs any sync over 1 s. No few unlogged ones add up to this. */
const FROZEN_HEARTBEAT_MS = 5000;

/** How strongly a member's own log says that the trouble is on its own host. No delay on the network produces these. */
function localSigns({ counts }: SlowPeriod): number {
  const isLagging =
    counts.laggingReadLoops >= MIN_LAGGING_ROUNDS && counts.laggingReadLoops >= counts.readLoops * LAGGING_SHARE;
  return (
    counts.slowApplies +
    counts.slowLocalReads +
    counts.lateHeartbeats +
    counts.unansweredScrapes +
    (isLagging ? counts.laggingReadLoops : 0)
  );
}

function evidenceOf({ period }: MemberPeriod, stall: Stall): LineRef[] {
  const signs = (["unanswered", "late-heartbeat", "lagging-apply"] as const).flatMap((kind) =>
    signsOf(period, kind).slice(0, 1),
  );
  return [
    ...(period.slowLocally ? [tellingLine(period.slowLocally)] : []),
    ...signs.map(({ line }) => line),
    ...slownessEvidence(stall.whole),
  ];
}

/** The scrapes that cover the stall, if they saw syncs and those took too little time to explain it. */
function samplesClearingDisk(member: Member, stall: Stall): TimedSample[] | null {
  const samples =
    member.metrics?.samples.filter(
      ({ atMs, sample }) => atMs >= stall.startMs && atMs - (sample.intervalMs ?? 0) <= stall.endMs,
    ) ?? [];
  const coveredMs = sumBy(samples, ({ sample }) => sample.intervalMs ?? 0);
  const syncs = samples
    .flatMap(({ sample }) => [sample.latencies.fsync, sample.latencies.commit])
    .filter((latency) => latency !== null);
  const count = sumBy(syncs, (latency) => latency.count);
  // One slow sync among fast ones could still be the whole of a short stall.
  const isFast = sumBy(syncs, ({ sumMs }) => sumMs) < Math.max(SLOW_SYNC_MS, (stall.endMs - stall.startMs) / 4);
  return count > 0 && isFast && coveredMs >= (stall.endMs - stall.startMs) / 2 ? samples : null;
}

function frozen(sick: MemberPeriod, stall: Stall): Pick<Explanation, "summary" | "confidence" | "remedy"> {
  const { label } = sick.member;
  return {
    confidence: "likely",
    summary: `${label} was frozen for at least ${formatSpan(stall.endMs - stall.startMs)}: even its metrics endpoint stopped answering.`,
    remedy: { for: "host-stall", subject: subjectOf(sick.member), looks: "unanswering" },
  };
}

/** Null unless the host's figures show a shortage other than the disk. */
function measured(view: HostView | null, stall: Stall): (Explanation & Pick<Finding, "variant">) | null {
  if (!view?.shortage || view.shortage === "disk") return null;
  const { member, shortage, telling } = view;
  const { words, ...account } = SHORTAGES[shortage]({
    view,
    stall,
  });
  const harm = stall.whole.counts.requests > 0 ? ` (${requestsInWords(stall.whole)})` : "";
  const frozenFor = isStillStopped(member, stall) ? "has been frozen for at least" : "was frozen for about";
  const opening =
    shortage === "frozen" ? `${frozenFor} ${formatSpan(stall.endMs - stall.startMs)}` : slownessInWords(stall);
  return {
    ...account,
    reason: shortage,
    // Folded into one incident, a freeze would get the culprit of an earlier lack of CPU.
    variant: shortage,
    confidence: telling.some(({ sample }) => sample.isStopped) ? "certain" : "likely",
    subject: subjectOf(member),
    summary: `${member.label} ${opening}${harm}: ${words}.`,
    evidence: [...telling.slice(0, 3).map(({ line }) => line), ...slownessEvidence(stall.whole)],
  };
}

function explain(sick: MemberPeriod, stall: Stall): Explanation {
  const { member, period } = sick;
  const opening = `${member.label} ${slownessInWords(stall)}`;
  const heartbeatMs = signsOf(period, "late-heartbeat")[0]?.durationMs ?? 0;
  const harm =
    stall.whole.counts.requests === 0 && heartbeatMs > 0
      ? `no heartbeat for ${formatDuration(heartbeatMs)}`
      : requestsInWords(stall.whole);
  const common = {
    subject: subjectOf(member),
    suspects: suspectsAmong(
      largeRequestsNear(stall.whole, [
        { startMs: stall.startMs, endMs: stall.startMs + (stall.endMs - stall.startMs) / 2 },
      ]),
    ),
    evidence: evidenceOf(sick, stall),
  } as const;
  const view = hostViewOf(member, stall);
  if (period.counts.unansweredScrapes > 0 && !view) return { ...common, reason: "frozen", ...frozen(sick, stall) };
  if (
    period.counts.unansweredScrapes > 0 &&
    view?.shortage === null &&
    !view.samples.some(({ sample }) => sample.neverRan)
  )
    return {
      ...common,
      confidence: "possible",
      summary: `${member.label} did not answer its metrics endpoint for ${formatSpan(stall.endMs - stall.startMs)}, though its process was running.`,
      remedy: { for: "host-stall", subject: subjectOf(member), looks: "metrics-blocked" },
    };
  // A freeze that lies between two readings of the host looks like idleness in them.
  const mayHideFreeze = ({ intervalMs }: HostSample): boolean =>
    heartbeatMs >= FROZEN_HEARTBEAT_MS && (intervalMs ?? 0) >= heartbeatMs;
  const clearsHost = (sample: HostSample): boolean =>
    !!sample.disk && sample.cpuWaitShare !== null && !mayHideFreeze(sample);
  if (view?.shortage === null && view.samples.every(({ sample }) => clearsHost(sample)))
    return {
      ...common,
      confidence: "possible",
      summary: `${opening} on its own host (${harm}), though it was not kept waiting for a CPU, and its disk was fast.`,
      evidence: [...view.samples.slice(0, 2).map(({ line }) => line), ...common.evidence],
      remedy: { for: "host-stall", subject: subjectOf(member), looks: "busy" },
    };
  if (heartbeatMs >= FROZEN_HEARTBEAT_MS)
    return {
      ...common,
      confidence: "likely",
      summary: `${member.label} sent no heartbeat for ${formatDuration(heartbeatMs)} and logged no slow sync: its process or VM was probably paused, or starved of CPU or memory.`,
      remedy: { for: "host-stall", subject: subjectOf(member), looks: "paused" },
    };
  const clean = samplesClearingDisk(member, stall);
  if (clean) {
    return {
      ...common,
      confidence: "likely",
      summary: `${opening} (${harm}) while its metrics show fast syncs: it was probably short of CPU, not disk.`,
      evidence: [...clean.slice(0, 2).map(({ line }) => line), ...common.evidence],
      remedy: { for: "host-stall", subject: subjectOf(member), looks: "short-of-cpu" },
    };
  }
  return {
    ...common,
    confidence: "likely",
    summary: `${opening} on its own host (${harm}): disk or CPU, the log cannot tell which.`,
    remedy: { for: "host-stall", subject: subjectOf(member), looks: "disk-or-cpu" },
  };
}

/** One stray sign in a long stall proves little: any busy host has the odd slow apply. */
const REQUESTS_PER_SIGN = 50;

/** The member with the local signs is to blame, even where its peers log far more slow requests. */
function sickMember(stall: Stall): MemberPeriod | undefined {
  const sick = maxBy(stall.members, ({ period }) => localSigns(period));
  const signs = sick ? localSigns(sick.period) : 0;
  if (sick && signs > 0 && signs * REQUESTS_PER_SIGN >= sick.period.counts.requests) return sick;
  // A lone voter has nobody to wait for, whatever the trace steps call it.
  return stall.members.find(({ member }) => hasPeers(member) === false);
}

/** The host of the member that the logs blame. Where they blame none, any slow member's or the leader's that was short of something. */
export function suspectHost(stall: Stall): HostView | null {
  const sick = sickMember(stall);
  if (sick) return hostViewOf(sick.member, stall);
  const leaders = stall.cluster.members.filter(
    (member) => member.id !== null && leaderAt(stall.cluster.history, stall.startMs - 1) === member.id,
  );
  const views = [...leaders, ...stall.members.map(({ member }) => member)].map((member) => hostViewOf(member, stall));
  return views.find((view) => view?.shortage) ?? null;
}

/** A freeze makes every other sign, so it needs no weighing against them. */
const explainsStall: StallCause = (stall) => {
  const views = stall.members.flatMap(({ member }) => hostViewOf(member, stall) ?? []);
  const each = views.flatMap((view) => (view.shortage === "frozen" && measured(view, stall)) || []);
  const [first, ...others] = each;
  if (!first || others.length === 0) return first ?? null;
  const labels = others.flatMap(({ subject }) => subject?.label ?? []);
  const processes = each.flatMap(({ remedy }) => (remedy.for === "frozen" ? remedy.processes : []));
  return {
    ...first,
    summary: `${first.summary} ${listInWords(labels)} froze too.`,
    evidence: [...others.flatMap(({ evidence }) => evidence.slice(0, 1)), ...first.evidence],
    remedy: { for: "frozen", processes },
  };
};

const mayExplainStall: StallCause = (stall) => {
  const sick = sickMember(stall);
  return measured(suspectHost(stall), stall) ?? (sick ? explain(sick, stall) : null);
};

export const hostStall = defineCause({
  id: "host-stall",
  title: "host stall",
  election: "held-up",
  detect: lateHeartbeats,
  explainsStall,
  mayExplainStall,
});
