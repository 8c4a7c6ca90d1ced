import { ELECTION_MS } from "../../cluster/margins.ts";
import type { Finding } from "../../diagnose/types.ts";

export interface IncidentChange {
  readonly id: string;
  /** `ended` with no `opened` before it: it was over before it was first seen. */
  readonly change: "opened" | "changed" | "ended";
  readonly finding: Finding;
}

interface Tracked {
  readonly id: string;
  readonly finding: Finding;
}

function overlap(a: Finding, b: Finding): boolean {
  return a.startMs <= b.endMs + ELECTION_MS && b.startMs <= a.endMs + ELECTION_MS;
}

function isSameKind(a: Finding, b: Finding): boolean {
  return a.cause === b.cause && a.subject?.member?.key === b.subject?.member?.key;
}

/** The host's figures may add the reason and the culprit one sample after a stall opens. */
function whoAndWhy({ cause, reason, culprits = [] }: Finding): string {
  return [cause, reason, ...culprits.map(({ name }) => name)].join();
}

/** Ever looser ways in which a finding may be one that was seen before: its start and its cause both change as lines arrive. */
const MATCHES: readonly ((before: Finding, now: Finding) => boolean)[] = [
  (before, now) => before.startMs === now.startMs && isSameKind(before, now),
  (before, now) => overlap(before, now) && isSameKind(before, now),
  (before, now) => overlap(before, now),
];

/** Each diagnosis starts from nothing. This gives its findings IDs that last from one diagnosis to the next. */
export class IncidentTracker {
  private tracked: Tracked[] = [];
  private count = 0;

  update(findings: readonly Finding[]): IncidentChange[] {
    const unmatched = new Set(this.tracked);
    const earlier = new Map<Finding, Tracked>();
    for (const matches of MATCHES) {
      for (const now of findings) {
        if (earlier.has(now)) continue;
        for (const before of unmatched) {
          if (!matches(before.finding, now)) continue;
          earlier.set(now, before);
          unmatched.delete(before);
          break;
        }
      }
    }
    // One that is gone has turned out to be part of another.
    const changes: IncidentChange[] = [...unmatched]
      .filter(({ finding }) => finding.ongoing)
      .map(({ id, finding }) => ({ id, change: "ended", finding: { ...finding, ongoing: false } }));
    this.tracked = findings.map((finding) => {
      const before = earlier.get(finding)?.finding;
      const id = earlier.get(finding)?.id ?? String(++this.count);
      if (!before) changes.push({ id, change: finding.ongoing ? "opened" : "ended", finding });
      else if (before.ongoing && !finding.ongoing) changes.push({ id, change: "ended", finding });
      else if (
        whoAndWhy(before) !== whoAndWhy(finding) ||
        before.severity !== finding.severity ||
        before.remedy.for !== finding.remedy.for ||
        before.ongoing !== finding.ongoing
      )
        changes.push({ id, change: "changed", finding });
      return { id, finding };
    });
    return changes;
  }
}
