/** What causes and the status need to speak of a member's history. */

import { groupBy, uniq } from "es-toolkit";
import { isWithoutLeader, type MemberSpan } from "../../cluster/condition.ts";
import type { PeerReport } from "../../cluster/evidence/peer-views.ts";
import type { History, MemberHistory } from "../../cluster/history.ts";
import { type Episode, type Interval, overlaps } from "../../cluster/spans.ts";
import { isFailure, wasServing } from "../../store/process/runs.ts";
import { listInWords } from "../../text/format.ts";
import type { Subject } from "./parties.ts";

export function subjectIn({ id, label, member }: MemberHistory): Subject {
  return { id, label, member };
}

/** An episode as a finding's times. One that is still going on ends at its latest evidence. */
export function timesOf(
  { nowMs }: History,
  { startMs, endMs, spans }: Episode<MemberSpan>,
): Interval & { readonly ongoing: boolean } {
  const seenMs = Math.max(startMs, ...spans.map((span) => span.seenMs));
  const isProvenOver = spans.some(({ run }) => run !== null) && endMs <= nowMs;
  return { startMs, endMs: isProvenOver ? endMs : Math.min(endMs, seenMs), ongoing: endMs > nowMs };
}

/** What the peers said of a member during some time. */
export function reportsDuring({ views }: MemberHistory, during: Interval): PeerReport[] {
  return views.reports.filter((report) => overlaps(report, during));
}

export function observersIn(reports: readonly PeerReport[]): string {
  return listInWords(uniq(reports.map(({ observer }) => observer.label)).sort());
}

/** `is` follows "is" or "was", and `why` follows "it" or "each". */
export interface Absence {
  readonly is: string;
  readonly why?: string;
}

function howItEnded({ condition, basis, run }: MemberSpan): string | undefined {
  if (condition === "removed") return "was removed";
  if (run?.end && isFailure(run.end)) return wasServing(run) ? "crashed" : "failed to start";
  if (condition === "stopped") return "was told to stop";
  return basis === "stated" ? "was killed" : run ? "logged no stop" : undefined;
}

/** Null for a member that serves, or of which nothing is known. */
export function absenceOf(span: MemberSpan): Absence | null {
  switch (span.condition) {
    case "stopped":
    case "gone":
    case "removed":
      return { is: "not running", why: howItEnded(span) };
    case "frozen":
      return { is: span.basis === "measured" ? "frozen" : "frozen or out of reach" };
    case "unreachable":
      return { is: "not answering" };
    case "silent":
      return { is: "silent", why: "may be frozen, or its host down" };
    case "catching-up":
      return { is: "still catching up" };
    case "starting":
      return { is: "still starting" };
    case "cut-off":
      return { is: "cut off" };
    default:
      return isWithoutLeader(span) ? { is: "without a leader" } : null;
  }
}

/** Such as "cp1 and cp3 are frozen", with one clause for each way of being away. */
export function absenceClauses(each: readonly (Absence & { readonly label: string })[], isNow = true): string[] {
  return Object.values(groupBy(each, ({ is, why }) => `${is} ${why}`)).flatMap((alike) => {
    const isPlural = alike.length > 1;
    const verb = isNow ? (isPlural ? "are" : "is") : isPlural ? "were" : "was";
    const names = listInWords(alike.map(({ label }) => label).sort());
    return alike
      .slice(0, 1)
      .map(({ is, why }) => `${names} ${verb} ${is}${why ? ` (${isPlural ? "each" : "it"} ${why})` : ""}`);
  });
}

export function joinClauses(clauses: readonly string[]): string {
  return clauses.length > 1 ? `${clauses.slice(0, -1).join(", ")}, and ${clauses.at(-1)}` : clauses.join("");
}
