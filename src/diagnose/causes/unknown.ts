import { uniq, uniqBy } from "es-toolkit";
import { ELECTION_MS } from "../../cluster/margins.ts";
import { groupByTime } from "../../cluster/spans.ts";
import { findRow } from "../../parse/messages/index.ts";
import { type MessageRow, quoted } from "../../parse/messages/row.ts";
import { wasServing } from "../../store/process/runs.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { Burst, Warning } from "../../store/warnings.ts";
import { countOf } from "../../store/warnings.ts";
import { formatSpan, MINUTE_MS } from "../../text/format.ts";
import { type Cluster, subjectOf } from "../cluster.ts";
import { everyMember, peerUrlOf } from "../members/addresses.ts";
import type { MemberWarning } from "../members/other-messages.ts";
import { errorIn, liesWithinAll, variantOf, warningsOf } from "../members/other-messages.ts";
import type { Draft, Explanation, Finding, Subject } from "../types.ts";
import { findingOf } from "../types.ts";
import { defineCause } from "./define.ts";
import { requestsInWords, type Stall, slownessEvidence, slownessInWords } from "./slowness/stall.ts";

/** What is left: a log that begins mid-run, and so does not even say whether there are peers to wait for. */
function mayExplainStall(stall: Stall): Explanation {
  const member = stall.members[0]?.member;
  return {
    confidence: "possible",
    subject: member ? subjectOf(member) : null,
    summary: `${member?.label} ${slownessInWords(stall)} (${requestsInWords(stall.whole)}); the log cannot tell disk, CPU and network apart.`,
    evidence: slownessEvidence(stall.whole),
    remedy: { for: "unexplained-stall", subject: member ? subjectOf(member) : null },
  };
}

export const unknownCause = defineCause({
  id: "unknown",
  title: "cause unknown",
  isOnlyWaiting: true,
  mayExplainStall,
});

/** Work that etcd repeats every five or ten minutes fails that far apart. */
const REPEAT_MS = 11 * MINUTE_MS;
const MIN_ERRORS = 3;
/** A warning that no row knows may be as routine as most that are known, so it takes more of them, and is only `info`. */
const MIN_UNKNOWN_WARNINGS = 20;
const MAX_QUOTED = 5;

/** etcd gives up on a proposal only after 5 s and two election timeouts, so one such line shows a long stall. */
const TIMED_OUT = /etcdserver: (?:request timed out|no leader)/;
/** Go's error for a request to one of the paths that only the peer port serves. */
const PEER_REQUEST = /(?:Get|Post) \\?"?(https?:\/\/[^/\s]{1,300})\/(?:members|version|raft|leases|downgrade)\b/;

function quote({ message, bursts }: Warning): string {
  const error = bursts[0] && errorIn(bursts[0].first);
  return message === null ? "many different messages" : `"${quoted(error ? `${message}: ${error}` : message)}"`;
}

function peerAt(cluster: Cluster, url: string): Subject {
  const known = everyMember(cluster).find((subject) => peerUrlOf(cluster, subject) === url);
  return known ?? { id: null, label: `the member at ${url}`, member: null };
}

/** What the error of a message shows, whatever the message is. One line of either kind is an incident. */
function remedyFromError(cluster: Cluster, member: Member, { first }: Burst): Draft["remedy"] | null {
  if (TIMED_OUT.test(first.text)) return { for: "unexplained-stall", subject: subjectOf(member) };
  const url = PEER_REQUEST.exec(first.text)?.[1];
  return url ? { for: "unreachable", subject: peerAt(cluster, url), observers: member.label, dnsError: null } : null;
}

function rowOf({ message, bursts }: Warning): MessageRow | undefined {
  return message === null ? undefined : findRow(message, bursts[0]?.first.text ?? "")?.[0];
}

/** Probes fail for a moment during any start, stop or handover, and those have findings and rules of their own. */
function isOutOfTheBlue({ runs }: Member, burst: Burst, known: readonly Finding[]): boolean {
  const run = runs.findLast(({ first }) => first.atMs <= burst.startMs);
  return !!run && wasServing(run) && !liesWithinAll(burst, known);
}

function repeatsOf(cluster: Cluster, warning: MemberWarning, known: readonly Finding[]): Draft[] {
  const { member, weight, kind } = warning;
  if (kind !== "other" || weight === "routine") return [];
  const row = rowOf(warning);
  const meaning = row?.meaning;
  const isError = weight === "failure";
  const minimum = isError ? MIN_ERRORS : meaning ? Number.POSITIVE_INFINITY : MIN_UNKNOWN_WARNINGS;
  const grave = known.filter(({ severity }) => severity !== "info");
  const unexplained = warning.bursts.filter((burst) => !liesWithinAll(burst, grave) && !isWhileStarting(member, burst));
  return groupByTime(unexplained, (burst) => burst, REPEAT_MS).flatMap(({ items: bursts, startMs, endMs }): Draft[] => {
    const count = countOf({ bursts });
    const sudden = bursts.filter((burst) => isOutOfTheBlue(member, burst, known));
    const [remedy] = sudden.flatMap((burst) => remedyFromError(cluster, member, burst) ?? []);
    const isUnhealthy = isError && row?.isHealthCheck && sudden.length > 0;
    if (!remedy && !isUnhealthy && count < minimum) return [];
    const often = count === 1 ? "once" : `${count} times in ${formatSpan(endMs - startMs)}`;
    return [
      {
        severity: isError || remedy ? "warning" : "info",
        confidence: "possible",
        subject: subjectOf(member),
        startMs,
        endMs,
        ongoing: cluster.nowMs - endMs < Math.max(MINUTE_MS, (2 * (endMs - startMs)) / count),
        variant: variantOf(warning),
        summary: `${member.label} logged ${quote({ ...warning, bursts })} ${often}, and nothing else in the log says why.`,
        effects: meaning ? [meaning] : [],
        evidence: uniq([...bursts.map(({ first }) => first).slice(0, 2), ...bursts.slice(-1).map(({ last }) => last)]),
        remedy: remedy ?? { for: "unexplained-errors" },
      },
    ];
  });
}

/** Health probes fail until a starting member has a leader. */
function isWhileStarting({ runs }: Member, { startMs, endMs }: Burst): boolean {
  return runs.some(
    ({ sawStart, first, servingMs }) =>
      sawStart && servingMs !== null && startMs >= first.atMs && endMs <= servingMs + ELECTION_MS,
  );
}

/** Errors that repeat while no other finding is going on. It comes after every other cause, and so is no `detect`. */
export function unexplainedErrors(cluster: Cluster, known: readonly Finding[]): Finding[] {
  const repeated = warningsOf(cluster.members)
    .sort((a, b) => Number(b.weight === "failure") - Number(a.weight === "failure") || countOf(b) - countOf(a))
    .map((warning) => ({ warning, drafts: repeatsOf(cluster, warning, known) }))
    .filter(({ drafts }) => drafts.length > 0);
  // One failed probe is logged as two messages.
  return uniqBy(repeated, ({ warning }) => (rowOf(warning)?.isHealthCheck ? warning.member : warning))
    .slice(0, MAX_QUOTED)
    .flatMap(({ drafts }) => drafts.map((draft) => findingOf(cluster, unknownCause, draft)));
}
