/** Is etcd all right now, and may the next member be restarted? */

import { maxBy } from "es-toolkit";
import type { Snapshot } from "../../playback/session.ts";
import type { Look } from "../../probes/metrics/close-look.ts";
import { printable } from "../../text/safe.ts";
import { paint, type Style } from "../../text/style.ts";
import { alarms, caughtUp, quorum, voters } from "./availability.ts";
import { CHECK_STATES, type Checked, type Outcome } from "./check.ts";
import { certificates, disk, incidents, space, version } from "./upkeep.ts";

/** A check that `isNeeded` does not pass while it is unknown. */
const CHECKS = [
  { id: "quorum", make: quorum, isNeeded: true },
  { id: "voters", make: voters, isNeeded: true },
  { id: "caught-up", make: caughtUp, isNeeded: true },
  { id: "alarms", make: alarms, isNeeded: true },
  { id: "space", make: space, isNeeded: false },
  { id: "disk", make: disk, isNeeded: false },
  { id: "certificates", make: certificates, isNeeded: false },
  { id: "version", make: version, isNeeded: false },
  { id: "incidents", make: incidents, isNeeded: false },
] as const;

export interface CheckResult {
  readonly ok: boolean;
  readonly checks: readonly (Outcome & { readonly id: string; readonly holdsUp: boolean })[];
}

/** `looks` is by the key of each metrics endpoint. Of several clusters that answer, each check gives the worst. */
export function checksOf({ state, diagnosis, status }: Snapshot, looks: ReadonlyMap<string, Look>): CheckResult {
  const [awaited] = (status.mode === "live" ? status.sources : []).flatMap((source) =>
    source.status.state === "waiting" ? source.status.message : [],
  );
  const lookAt: Checked["lookAt"] = (member) => (member?.metrics ? looks.get(member.metrics.ref.key) : undefined);
  // A log may go back to a cluster that was reset since.
  const answering = diagnosis.clusters.filter(({ members }) => members.some(({ metrics }) => metrics?.latest));
  const current =
    answering.length > 0 ? answering : diagnosis.clusters.filter(({ history }) => history === diagnosis.history);
  const checks = CHECKS.flatMap(({ id, make, isNeeded }) => {
    const outcomes = (current.length > 0 ? current : [diagnosis]).map((cluster) =>
      make({ ...cluster, state, awaited, lookAt }),
    );
    const worst = maxBy(outcomes, (outcome) => CHECK_STATES.indexOf(outcome.state));
    return worst ? { ...worst, id, holdsUp: worst.state === "fail" || (isNeeded && worst.state === "unknown") } : [];
  });
  return { ok: !checks.some(({ holdsUp }) => holdsUp), checks };
}

export function checkJson({ ok, checks }: CheckResult) {
  return { schemaVersion: 1, ok, checks: checks.map(({ id, state, summary }) => ({ id, state, summary })) };
}

/** One line for each check. Those that keep it from passing are in capitals. */
export function checkLines({ checks }: CheckResult, color: boolean): string {
  return checks
    .map(({ id, state, summary, holdsUp }) => {
      const style: Style | null = holdsUp
        ? "failure"
        : state === "warn"
          ? "warning"
          : state === "unknown"
            ? "dim"
            : null;
      const word = (holdsUp ? state.toUpperCase() : state).padEnd("unknown".length);
      return `${style ? paint(word, style, color) : word}  ${id.padEnd("certificates".length)}  ${printable(summary)}\n`;
    })
    .join("");
}
