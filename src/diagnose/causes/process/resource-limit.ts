import { MINUTE_MS, NO_TIME, plural } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import { subjectOf } from "../../cluster.ts";
import { measuredLimits } from "../../host/limits.ts";
import { hostViewOf } from "../../host/shortage.ts";
import { failureOf } from "../../remedies/failure.ts";
import type { Draft, Explanation } from "../../types.ts";
import { defineCause } from "../define.ts";
import { type Stall, slownessEvidence } from "../slowness/stall.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";

/** etcd counts its open files every ten minutes. */
const NEXT_COUNT_MS = 11 * MINUTE_MS;

function nearOpenFiles({ member, signal, ongoing }: Occurrence): Account {
  const { used, limit } = signal.fields;
  // A process takes its descriptors with it.
  const hasEnded = member.runs.some(
    ({ end, sawStart, first }) => (end?.atMs ?? (sawStart ? first.atMs : NO_TIME)) > signal.lastMs,
  );
  return {
    ongoing: ongoing && !hasEnded,
    subject: subjectOf(member),
    summary: `${member.label} uses ${used && limit ? `${used} of its ${limit}` : "over 80% of its"} file descriptors, and will fail once they run out.`,
    ...failureOf(member, "too many open files"),
  };
}

function exhausted({ member, signal, count }: Occurrence): Account {
  return {
    subject: subjectOf(member),
    summary: `${member.label} reached a limit, and logged ${plural(count, "error")}: ${signal.detail}.`,
    ...failureOf(member, signal.detail),
  };
}

/** A measurement has the present figures, so it speaks in place of the lines about the same limit. */
function withMeasured(cluster: Cluster, logged: readonly Draft[]): Draft[] {
  const measured = measuredLimits(cluster);
  const isSame = (one: Draft, other: Draft): boolean =>
    one.reason === other.reason &&
    one.subject?.member === other.subject?.member &&
    one.startMs <= other.endMs + MINUTE_MS &&
    other.startMs <= one.endMs + MINUTE_MS;
  return [
    ...logged.filter((told) => !measured.some((draft) => isSame(draft, told))),
    ...measured.map((draft) => {
      const told = logged.filter((other) => isSame(draft, other));
      const evidence = [...draft.evidence, ...told.flatMap((other) => other.evidence)];
      return {
        ...draft,
        evidence,
        signal: told.at(-1)?.signal,
        startMs: Math.min(draft.startMs, ...told.map(({ startMs }) => startMs)),
      };
    }),
  ];
}

/** A process with no descriptor left cannot accept a scrape, however busy its neighbours are meanwhile. */
const explainsStall = (stall: Stall): (Explanation & Pick<Draft, "variant">) | null => {
  const { requests, unansweredScrapes, fsyncs } = stall.whole.counts;
  const [only, ...others] = stall.members;
  if (!only || others.length > 0 || requests + fsyncs > 0 || unansweredScrapes === 0) return null;
  const view = hostViewOf(only.member, stall);
  const spent = view?.samples.find(
    ({ sample }) => (sample.openFiles ?? 0) >= (sample.maxOpenFiles ?? Number.POSITIVE_INFINITY),
  );
  if (!spent || view?.shortage === "frozen" || view?.shortage === "disk") return null;
  return {
    confidence: "likely",
    variant: "open-files",
    subject: subjectOf(only.member),
    summary: `${only.member.label} did not answer its metrics endpoint, as it had used up its ${spent.sample.maxOpenFiles} file descriptors.`,
    evidence: [spent.line, ...slownessEvidence(stall.whole)],
    ...failureOf(only.member, "too many open files"),
  };
};

export const resourceLimit = defineCause({
  id: "resource-limit",
  title: "resource limit",
  isNeverCleared: true,
  explainsStall,
  detect: (cluster) =>
    withMeasured(cluster, [
      ...whenLogged("fd-limit", {
        severity: "warning",
        overAfterMs: NEXT_COUNT_MS,
        isPerMember: true,
        explain: nearOpenFiles,
      })(cluster),
      ...whenLogged("resource-limit", {
        severity: "warning",
        overAfterMs: MINUTE_MS,
        isPerMember: true,
        explain: exhausted,
      })(cluster),
    ]),
});
