import { maxBy } from "es-toolkit";
import { isStillLeaderless, type Member } from "../store/selectors/members.ts";
import { listInWords, plural } from "../text/format.ts";
import { subjectById } from "./cluster.ts";
import { type Finding, rankOf, type Subject } from "./types.ts";

export interface Voter extends Subject {
  /** Whether it can vote now. Null where the evidence does not say. */
  readonly isUp: boolean | null;
}

/** The state now, or at the end of the input. */
export interface Status {
  /** `quiet` says only that nothing is logged. `ok` is confirmed by metrics. */
  readonly state: (typeof STATES)[number];
  readonly summary: string;
  readonly voters: number | null;
  readonly votersUp: number | null;
  /** How many more voters can be lost before writes stop. */
  readonly canLose: number | null;
  readonly each: readonly Voter[];
}

const STATES = ["ok", "quiet", "unknown", "degraded", "down"] as const;
const NO_VOTERS = { voters: null, votersUp: null, canLose: null, each: [] };

/** Its port has closed, its process is gone or frozen, or it does not answer any more. */
function isMeasuredDown({ metrics, host }: Member): boolean {
  const sample = host?.problem === null ? host.latest?.sample : undefined;
  return !!(metrics?.isSilenceTelling || host?.isSilenceTelling || sample?.isStopped || sample?.neverRan);
}

function isAway({ id, member }: Subject, ongoing: readonly Finding[]): boolean {
  if (member && (member.runs.at(-1)?.end || isMeasuredDown(member))) return true;
  return ongoing.some(({ subject, kind, isSubjectUp }) => {
    const isIts = subject && (subject.member ? subject.member === member : subject.id === id);
    return isIts && !isSubjectUp && (kind.isAbsence || kind.endsProcess);
  });
}

/** What a running member knows of a peer: that their connection stands, or is lost. */
function seenBy(observer: Member, id: string): boolean | null {
  const measured = observer.metrics?.problem === null ? observer.metrics.latest?.sample.peers[id] : undefined;
  const peers = observer.streams.at(-1)?.peers;
  const isLost = peers?.outages.some(
    ({ peer, outcome, isInactive, wasNeverUp }) => peer === id && outcome === "open" && (isInactive || wasNeverUp),
  );
  return measured ?? (isLost ? false : peers?.activeSinceMs.has(id) || observer.raft.leader === id || null);
}

function votersOf(members: readonly Member[], ongoing: readonly Finding[]): Voter[] {
  const running = members.filter((member) => !isAway({ id: member.id, label: "", member }, ongoing));
  const informed = (running.length > 0 ? running : members).filter(({ raft }) => raft.voters.length > 0);
  return (maxBy(informed, ({ lastMs }) => lastMs)?.raft.voters ?? []).map((id) => {
    const subject = subjectById({ members }, id);
    const views = running.filter((observer) => observer.id !== id).flatMap((observer) => seenBy(observer, id) ?? []);
    const isUp = views.length > 0 ? views.includes(true) : subject.member ? true : null;
    return { ...subject, isUp: isAway(subject, ongoing) ? false : isUp };
  });
}

function votersInWords({ voters, votersUp, canLose, each }: Omit<Status, "state" | "summary">): string[] {
  if (voters === null) return [];
  const away = each.filter(({ isUp }) => isUp === false).map(({ label }) => label);
  const missing = away.length > 0 ? ` (not ${listInWords(away)})` : "";
  if (votersUp === null) return [`It is not known how many of ${plural(voters, "voter")} are up${missing}.`];
  if (voters === 1) return [votersUp === 1 ? "The only voter is up." : "The only voter is down."];
  const margin = votersUp <= voters / 2 ? "which is no quorum" : `and ${canLose || "no"} more can be lost`;
  return [`${votersUp} of ${plural(voters, "voter")} ${votersUp === 1 ? "is" : "are"} up${missing}, ${margin}.`];
}

function hasLostLeader({ runs, streams }: Member, all: readonly Member[]): boolean {
  const gap = streams.at(-1)?.raft.gaps.at(-1);
  return gap !== undefined && !runs.at(-1)?.end && isStillLeaderless(all, gap);
}

function leaderlessInWords(
  members: readonly Member[],
  scrapes: readonly ({ readonly hasLeader: boolean | null } | undefined)[],
): string | null {
  const measured = members.filter((_, index) => scrapes[index]?.hasLeader === false);
  const logged = members.filter((member, index) => !scrapes[index] && hasLostLeader(member, members));
  const names = (some: readonly Member[]): string => listInWords(some.map(({ label }) => label));
  if (measured.length > 0) return `The metrics of ${names(measured)} show no leader.`;
  return logged.length > 0 ? `No leader is known to ${names(logged)}.` : null;
}

export function statusOf(members: readonly Member[], findings: readonly Finding[]): Status {
  const ongoing = findings.filter((found) => found.ongoing);
  const each = votersOf(members, ongoing);
  const [up = 0, down = 0] = [true, false].map((value) => each.filter(({ isUp }) => isUp === value).length);
  const majority = Math.floor(each.length / 2) + 1;
  const scrapes = members.map(({ metrics }) => (metrics?.problem === null ? metrics.latest?.sample : undefined));
  const away = members.filter((member) => isAway({ id: member.id, label: "", member }, ongoing));
  const hasPeers = members.some(({ streams }) =>
    streams.some(({ peers }) => peers.activeSinceMs.size + peers.outages.length > 0),
  );
  const isDown =
    ongoing.some(({ cause }) => cause === "no-quorum") ||
    (each.length > 0 ? each.length - down < majority : away.length === members.length && !hasPeers);
  const isCounted = each.length > 0 && up + down === each.length;
  const counts = {
    voters: each.length || null,
    votersUp: isCounted ? up : null,
    canLose: isDown ? 0 : isCounted ? up - majority : null,
    each,
  };
  const worst = maxBy(ongoing, ({ severity }) => rankOf(severity));
  const harm = worst && (worst.severity !== "info" || isDown || down > 0) ? worst.summary : null;
  const trouble = harm ?? leaderlessInWords(members, scrapes);
  const isDegraded = trouble !== null || down > 0 || (each.length === 0 && away.length > 0);
  const state = isDown ? "down" : isDegraded ? "degraded" : scrapes.every(Boolean) ? "ok" : "quiet";
  const opening = {
    down: "etcd cannot serve.",
    degraded: "A member is away.",
    ok: "etcd answers and has a leader.",
    quiet: "No trouble is being logged.",
  }[state];
  // Processes that run but cannot elect a leader are up, yet leave no margin to speak of.
  const hasMargin = !(isDown && isCounted && up >= majority);
  return { ...counts, state, summary: [trouble ?? opening, ...(hasMargin ? votersInWords(counts) : [])].join(" ") };
}

/** The worst among the clusters, but for one that was reset: a later cluster has a member of the same name. */
export function overallStatus(
  clusters: readonly { readonly members: readonly Member[]; readonly status: Status }[],
): Status {
  const lastMs = ({ members }: (typeof clusters)[number]): number =>
    Math.max(...members.map((member) => member.lastMs));
  const labels = ({ members }: (typeof clusters)[number]): string[] => members.flatMap(({ name }) => name ?? []);
  const current = clusters.filter(
    (one) =>
      !clusters.some(
        (other) => lastMs(other) > lastMs(one) && labels(other).some((name) => labels(one).includes(name)),
      ),
  );
  const worst = maxBy(current, ({ status }) => STATES.indexOf(status.state));
  return worst?.status ?? { ...NO_VOTERS, state: "unknown", summary: "No line of etcd's has been read." };
}
