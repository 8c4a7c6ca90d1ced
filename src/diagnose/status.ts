import { maxBy } from "es-toolkit";
import { type Availability, availabilityOf, isLeaderNew, isUp, votersOf } from "../cluster/availability.ts";
import { isWithoutLeader } from "../cluster/condition.ts";
import type { History } from "../cluster/history.ts";
import type { Gap } from "../store/gaps.ts";
import type { Member } from "../store/selectors/members.ts";
import { listInWords, plural } from "../text/format.ts";
import { absenceClauses, absenceOf, joinClauses } from "./members/conditions.ts";
import { type Finding, rankOf } from "./types.ts";

/** The state now, or at the end of the input. */
export interface Status extends Availability {
  /** `quiet` says only that nothing is logged. `ok` is confirmed by metrics. */
  readonly state: (typeof STATES)[number];
  readonly summary: string;
  /** The summary's two parts: what is the matter, and how many voters are up. */
  readonly opening: string;
  readonly margin: string;
}

const STATES = ["ok", "quiet", "unknown", "degraded", "down"] as const;
const NO_VOTERS = { voters: null, votersUp: null, canLose: null, each: [] };

function votersInWords({ voters, votersUp, canLose, each }: Availability, { now }: History): string[] {
  if (voters === null) return [];
  const labels = (value: boolean | null): string =>
    listInWords(each.flatMap(({ isUp, label }) => (isUp === value ? label : [])));
  const missing = labels(false) ? ` (not ${labels(false)})` : "";
  if (voters === 1)
    return [`The only voter is ${votersUp === null ? "not known to be up" : votersUp ? "up" : "down"}.`];
  if (votersUp === null)
    return [`Of ${plural(voters, "voter")}, it is not known whether ${labels(null)} can serve${missing}.`];
  const count = `${votersUp} of ${plural(voters, "voter")} ${votersUp === 1 ? "is" : "are"} up${missing}`;
  if (now.isOutnumbered) return [`${count}, which is no quorum.`];
  if (canLose === null) return [`${count}, but those that are not read may be frozen or behind.`];
  // Processes that run but have no leader are up, yet leave no margin to speak of.
  return now.state === "held" ? [`${count}, and ${canLose || "no"} more can be lost.`] : [];
}

/** What the history alone shows to be wrong, or null. */
function absencesInWords(history: History): string | null {
  const voters = votersOf(history).filter(({ member, now }) => member || history.now.voters || !now.wasNeverUp);
  const waiting = voters.filter((one) => isUp(one, history) && isWithoutLeader(one.now)).map(({ label }) => label);
  const away = voters.flatMap((one) => {
    const absence = isUp(one, history) ? null : absenceOf(one.now);
    return absence ? { ...absence, label: one.label } : [];
  });
  const badlyConnected = voters.flatMap(({ now, label }) => (now.isBadlyConnected ? label : []));
  const stalled = voters.flatMap(({ now, label }) => (now.isStalled && now.condition === "serving" ? label : []));
  const sentences = [
    away.length > 0 && `${joinClauses(absenceClauses(away))}.`,
    waiting.length > 0 && `No leader is known to ${listInWords(waiting)}.`,
    badlyConnected.length > 0 && `Not every peer can reach ${listInWords(badlyConnected)}.`,
    stalled.length > 0 && `Writes through ${listInWords(stalled)} hang or fail.`,
    isLeaderNew(history) && "A leader has only just been elected, after a time without one.",
  ];
  return sentences.filter(Boolean).join(" ") || null;
}

function inWords(opening: string, margin: readonly string[]): Pick<Status, "summary" | "opening" | "margin"> {
  return { summary: [opening, ...margin].join(" "), opening, margin: margin.join(" ") };
}

function lostInWords(lostSources: readonly Gap[]): string {
  return ["What etcd does now is not known.", ...lostSources.slice(0, 1).map(({ message }) => message)].join(" ");
}

/** Whether etcd is up comes from the history alone. A finding adds only trouble of another kind, and the words for it. */
export function statusOf(history: History, findings: readonly Finding[]): Status {
  const availability = availabilityOf(history);
  const absences = absencesInWords(history);
  const worst = maxBy(
    findings.filter(({ ongoing, severity, kind }) => ongoing && (severity !== "info" || (kind.isAbsence && absences))),
    ({ severity, cause }) => rankOf(severity) + Number(cause === "no-quorum"),
  );
  const read = history.members.filter(({ member, now }) => member && now.condition !== "removed");
  const isBlind = history.lostSources.length > 0 || history.now.state === "unknown";
  const calm = read.every(({ now }) => now.basis === "measured") ? "ok" : "quiet";
  const state = history.now.state === "lost" ? "down" : worst || absences ? "degraded" : isBlind ? "unknown" : calm;
  const opening = {
    down: worst?.summary ?? absences ?? "etcd cannot serve.",
    degraded: worst?.summary ?? absences,
    unknown: lostInWords(history.lostSources),
    ok: "etcd answers and has a leader.",
    quiet: "No trouble is being logged.",
  }[state];
  return { ...availability, state, ...inWords(opening ?? "", votersInWords(availability, history)) };
}

/** The worst among the clusters, but for one that was reset: a later cluster has a member of the same name. */
export function overallStatus(
  clusters: readonly { readonly members: readonly Member[]; readonly status: Status }[],
): Status {
  const lastMs = ({ members }: (typeof clusters)[number]): number =>
    Math.max(...members.map((member) => member.lastMs));
  const latestOfName = new Map<string | null, number>();
  for (const cluster of clusters)
    for (const { name } of cluster.members)
      latestOfName.set(name, Math.max(lastMs(cluster), latestOfName.get(name) ?? 0));
  const current = clusters.filter((one) =>
    one.members.every(({ name }) => name === null || latestOfName.get(name) === lastMs(one)),
  );
  const worst = maxBy(current, ({ status }) => STATES.indexOf(status.state));
  return worst?.status ?? { ...NO_VOTERS, state: "unknown", ...inWords("No line of etcd's has been read.", []) };
}
