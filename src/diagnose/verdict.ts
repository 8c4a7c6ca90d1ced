import { maxBy, sumBy } from "es-toolkit";
import { SECOND_MS } from "../text/format.ts";
import type { Incident } from "./incidents.ts";
import { harmOf, urgency } from "./incidents.ts";
import type { Finding, Severity } from "./types.ts";

/** What to look at first. */
export interface Verdict {
  /** The highest of any incident, which the root cause's own may be below. */
  readonly severity: Severity;
  readonly incident: Incident;
}

const ROOT_LEAD_MS = 30 * SECOND_MS;

/** The finding that another merely follows from, or the finding itself. */
export function rootOf(found: Finding, findings: readonly Finding[]): Finding {
  const isRoot = (other: Finding): boolean =>
    !(found.followsLike && other.followsLike) &&
    (other.rootOf ?? other.kind.rootOf ?? []).includes(found.followsLike ?? found.cause) &&
    other.startMs <= found.startMs + ROOT_LEAD_MS &&
    (other.ongoing || other.endMs >= found.startMs - ROOT_LEAD_MS);
  return findings.findLast(isRoot) ?? found;
}

export function verdictOf(incidents: readonly Incident[]): Verdict | null {
  const top = maxBy(incidents, ({ severity, occurrences }) => {
    const gravest = occurrences.filter((found) => found.severity === severity);
    return urgency(
      severity,
      gravest.some(({ ongoing }) => ongoing),
      sumBy(occurrences, harmOf),
    );
  });
  if (!top) return null;
  const root = rootOf(
    top.worst,
    incidents.flatMap(({ occurrences }) => occurrences),
  );
  return { severity: top.severity, incident: incidents.find(({ occurrences }) => occurrences.includes(root)) ?? top };
}
