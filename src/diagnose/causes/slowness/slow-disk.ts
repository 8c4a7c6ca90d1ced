import { maxBy } from "es-toolkit";
import { hasSlowSyncs } from "../../../probes/etcd-metrics.ts";
import type { TimedSample } from "../../../store/samples.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatDuration, listInWords, plural } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { diskAccount } from "../../host/accounts.ts";
import type { HostView } from "../../host/shortage.ts";
import { hostViewOf, meanOf } from "../../host/shortage.ts";
import type { Explanation, MemberPeriod } from "../../types.ts";
import { defineCause } from "../define.ts";
import { suspectHost } from "./host-stall.ts";
import type { Stall } from "./stall.ts";
import {
  largeRequestsNear,
  type StallCause,
  signsOf,
  slownessEvidence,
  slownessInWords,
  suspectsAmong,
  tellingLine,
  worstMs,
} from "./stall.ts";

const LISTED_FSYNCS = 3;

/** Adds what the host's figures say of the disk, or else the steps that would find it out. */
function withHost(
  stall: Stall,
  member: Member,
  view: HostView | null,
  told: Pick<Explanation, "summary" | "evidence">,
  isDetailed = true,
): Omit<Explanation, "confidence"> {
  const account = view && diskAccount({ view, stall });
  const subject = subjectOf(member);
  if (!account) {
    return {
      subject,
      summary: `${told.summary}.`,
      evidence: told.evidence,
      remedy: { for: "slow-disk", subject, measured: null, culprits: [] },
    };
  }
  const { words, culprits, remedy } = account;
  return {
    subject,
    culprits,
    summary: `${told.summary}${isDetailed ? ";" : ":"} ${words}.`,
    evidence: [...view.telling.slice(0, 2).map(({ line }) => line), ...told.evidence],
    remedy,
  };
}

/** etcd times a sync by the clock, so a process that is frozen or kept off the CPU logs and measures its syncs as slow. */
function onlySeemsSlow(view: HostView | null): boolean {
  if (!view?.shortage?.startsWith("cpu-")) return view?.shortage === "frozen";
  // A lesser wait for a CPU may merely come with a delay that the device's own figures do not show.
  const isSevere = view.shortage !== "cpu-starved" || (meanOf(view.samples, (sample) => sample.cpuWaitShare) ?? 0) >= 1;
  return isSevere && view.samples.some(({ sample }) => sample.disk);
}

function fsyncsInWords({ period }: MemberPeriod): string {
  const fsyncs = signsOf(period, "fsync");
  if (period.counts.fsyncs > LISTED_FSYNCS)
    return `${plural(period.counts.fsyncs, "WAL fsync")} took up to ${formatDuration(fsyncs[0]?.durationMs ?? 0)}`;
  return `WAL fsync took ${listInWords(fsyncs.toSorted((a, b) => a.endMs - b.endMs).map(({ durationMs }) => formatDuration(durationMs)))}`;
}

/** A few syncs in a row can hold one request up. Far beyond that, the syncs that were logged are not the whole story. */
function longerWaits(stall: Stall, { period }: MemberPeriod): string {
  const slowestMs = worstMs(stall.whole);
  return slowestMs > 3 * period.counts.fsyncMs ? `, but requests took up to ${formatDuration(slowestMs)}` : "";
}

/** `slow fdatasync` is the only line that proves anything about the disk, and only the sick member writes it. */
const fromLog: StallCause = (stall) => {
  const sick = stall.members.filter(({ period }) => period.counts.fsyncs > 0);
  const worst = maxBy(sick, ({ period }) => period.counts.fsyncMs);
  if (!worst) return null;
  const view = hostViewOf(worst.member, stall);
  if (onlySeemsSlow(view)) return null;
  const fsyncs = signsOf(worst.period, "fsync");
  const large = largeRequestsNear(
    stall.whole,
    fsyncs.map(({ endMs, durationMs }) => ({ startMs: endMs - durationMs, endMs })),
  );
  const others = sick.filter((other) => other !== worst).map(({ member }) => member.label);
  const shared = others.length > 0 ? `; it was slow on ${listInWords(others)} too, which points to shared storage` : "";
  // A process that freezes in the middle of one sync times that sync as slow.
  const mayBeFrozen =
    worst.period.counts.fsyncs === 1 && worst.period.counts.unansweredScrapes > 0 && view?.shortage !== "disk";
  const doubt = mayBeFrozen ? "; its metrics stopped too, so the whole process may have been frozen" : "";
  return {
    confidence: mayBeFrozen ? "possible" : "certain",
    suspects: suspectsAmong(large),
    ...withHost(stall, worst.member, view, {
      summary: `${worst.member.label} ${slownessInWords(stall)} on its disk: ${fsyncsInWords(worst)}${longerWaits(stall, worst)}${shared}${doubt}`,
      evidence: [
        ...fsyncs.slice(0, LISTED_FSYNCS).map(({ line }) => line),
        ...slownessEvidence(stall.whole),
        ...large.slice(0, 2).map(tellingLine),
      ],
    }),
  };
};

function slowestSync({ sample }: TimedSample): { readonly name: string; readonly p99Ms: number } {
  const fsyncMs = sample.latencies.fsync?.p99Ms ?? 0;
  const commitMs = sample.latencies.commit?.p99Ms ?? 0;
  // A commit syncs twice, so it is the slower of the two on any slow disk.
  return fsyncMs * 4 >= commitMs ? { name: "WAL fsync", p99Ms: fsyncMs } : { name: "backend commit", p99Ms: commitMs };
}

/** Syncs under a second leave no line, but the metrics count every one. */
const fromMetrics: StallCause = (stall) => {
  const worst = maxBy(stall.members, ({ period }) => period.counts.measuredSlowSyncs);
  // A frozen process also times its syncs as slow.
  if (!worst || worst.period.counts.measuredSlowSyncs <= worst.period.counts.unansweredScrapes) return null;
  const view = hostViewOf(worst.member, stall);
  if (onlySeemsSlow(view) || view?.shortage === "memory-pressure") return null;
  const samples =
    worst.member.metrics?.samples.filter(
      ({ atMs, sample }) => atMs >= stall.startMs && atMs <= stall.endMs && hasSlowSyncs(sample),
    ) ?? [];
  const sync = maxBy(samples.map(slowestSync), ({ p99Ms }) => p99Ms);
  const measured = sync ? `a ${sync.name} p99 of ${formatDuration(sync.p99Ms)}` : "slow syncs";
  return {
    confidence: "likely",
    suspects: suspectsAmong(stall.whole.large),
    ...withHost(stall, worst.member, view, {
      summary: `${worst.member.label} ${slownessInWords(stall)} on its disk: its metrics show ${measured}`,
      evidence: [...signsOf(worst.period, "measured-sync").map(({ line }) => line), ...slownessEvidence(stall.whole)],
    }),
  };
};

const fromHost: StallCause = (stall) => {
  const view = suspectHost(stall);
  if (view?.shortage !== "disk") return null;
  const summary = `${view.member.label} ${slownessInWords(stall)} on its disk`;
  return {
    confidence: "likely",
    suspects: suspectsAmong(stall.whole.large),
    ...withHost(stall, view.member, view, { summary, evidence: slownessEvidence(stall.whole) }, false),
  };
};

export const slowDisk = defineCause({
  id: "slow-disk",
  title: "slow disk",
  election: "held-up",
  explainsStall: fromLog,
  mayExplainStall: (stall) => fromMetrics(stall) ?? fromHost(stall),
});
