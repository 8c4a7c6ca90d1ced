import { compact, uniq } from "es-toolkit";
import { type Doubt, doubtsOf } from "../diagnose/calm.ts";
import type { Diagnosis } from "../diagnose/diagnose.ts";
import type { Status } from "../diagnose/status.ts";
import type { Member } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { DO_NOT_TELL, doubtInWords, doubtSentences } from "./doubts.ts";
import { incidentSummary, quietSummary } from "./incidents.ts";

/** With less damage than this, such as a last line that was cut, the figures can be trusted. */
const BADLY_DAMAGED_SHARE = 0.1;

/** Null unless so much could not be read that any verdict must say so first. */
export function damageWarning({ input: { damagedLines, etcdLines } }: State): string | null {
  if (damagedLines < 2 || damagedLines < etcdLines * BADLY_DAMAGED_SHARE) return null;
  return doubtInWords({ kind: "damaged", lines: damagedLines });
}

/** What the members' version of etcd leaves out of its log, where nothing else would show it. Null if nothing. */
export function blindSpotWarning(members: readonly Member[]): string | null {
  const minorOf = ({ version }: Member): number => Number(/^3\.(\d+)/.exec(version ?? "")?.[1] ?? 0);
  const minor = Math.max(0, ...members.map(minorOf));
  const spots = [
    members.some((member) => minorOf(member) >= 6 && !member.metrics?.latest) &&
      "no alarm when its database is full (--metrics shows that)",
    minor >= 7 && "nothing of a list that is streamed, as those of Kubernetes 1.37 are, however large",
  ].filter(Boolean);
  return spots.length > 0 ? `etcd 3.${minor} logs ${spots.join(", and ")}.` : null;
}

export function isBroken({ state }: Status): boolean {
  return state === "down" || state === "degraded";
}

/** No incident did harm. A clean stop hurts nobody, but an etcd that is still stopped is not calm. */
export function isHarmless({ verdict, incidents }: Pick<Diagnosis, "verdict" | "incidents">): boolean {
  return (
    !verdict ||
    (verdict.severity === "info" && !incidents.some(({ ongoing, worst }) => ongoing && worst.periods.length === 0))
  );
}

type Diagnosed = Pick<Diagnosis, "members" | "histories" | "findings" | "verdict">;

/** What keeps a verdict of no harm from being an all-clear. A verdict that names harm is none to begin with. */
export function verdictDoubts(state: State, diagnosis: Diagnosed): Doubt[] {
  return (diagnosis.verdict?.severity ?? "info") === "info" ? doubtsOf(state, diagnosis) : [];
}

export function verdictSummary(state: State, diagnosis: Diagnosed, doubts = verdictDoubts(state, diagnosis)): string {
  const { verdict, members } = diagnosis;
  const incident = verdict && incidentSummary(verdict.incident);
  const damage = damageWarning(state);
  const opening = incident ? `${incident} Beyond that, ${DO_NOT_TELL}.` : `No incident is shown, but ${DO_NOT_TELL}.`;
  const sentences =
    doubts.length > 0
      ? [opening, ...doubtSentences(doubts)]
      : incident
        ? [incident]
        : [quietSummary(members), blindSpotWarning(members)];
  return uniq(compact([damage, ...sentences])).join(" ");
}
