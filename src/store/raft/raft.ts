import type { LineEvent, LineRef } from "../../parse/events.ts";
import type { FactOf } from "../../parse/facts.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import { pushCapped, pushKeepingGravest } from "../capped.ts";
import {
  gravityOfGap,
  type LeaderlessPeriod,
  newGap,
  noteLeaderless,
  noteVote,
  noteVoteRequest,
} from "./leaderless.ts";

export type RaftRole = "leader" | "follower" | "pre-candidate" | "candidate" | "learner" | "unknown";

/** A member's learning of a leader. */
export interface LeaderTerm {
  readonly atMs: number;
  readonly leader: string;
  readonly term: number | null;
  /** Null for the first that this process knew of. */
  readonly previous: string | null;
  readonly leaderlessMs: number;
  readonly isPlanned: boolean;
  /** The line that removed the previous leader from the cluster, if one did. */
  readonly removal: LineRef | null;
  readonly line: LineRef;
}

export interface MembershipChange {
  readonly id: string;
  readonly atMs: number;
  readonly line: LineRef;
}

/** The voters from some time on. */
export interface Configuration {
  readonly atMs: number;
  readonly voters: readonly string[];
  /** A member that is starting goes through all past configurations, and may not have reached the present one. */
  readonly isReplayed: boolean;
}

export interface Raft {
  role: Exclude<RaftRole, "learner">;
  /** Null where the role was inferred, and may be much older. */
  roleSinceMs: number | null;
  term: number | null;
  leader: string | null;
  voters: string[];
  learners: string[];
  /** From 3.4 raft logs its configuration, which is surer than adding up the membership lines. */
  sawConfiguration: boolean;
  /** A line listed the voters, so an added member is one more. */
  sawVoters: boolean;
  /** What the caps below left out, and the time of the latest of it. */
  readonly dropped: { leaderTerms: number; gaps: number; untilMs: number };
  readonly configurations: Configuration[];
  transferMs: number | null;
  readonly gaps: LeaderlessPeriod[];
  readonly leaderTerms: LeaderTerm[];
  removals: MembershipChange[];
  /** Voters that this member added while it was the only one, and without which it then had no quorum. */
  readonly secondVoters: MembershipChange[];
}

export type RaftFact = FactOf<
  "role" | "leader" | "leaderless" | "vote-request" | "vote" | "transfer" | "configuration" | "voters" | "membership"
>;

/** etcd gives a handover up after its request timeout of 7 s. */
const TRANSFER_MS = 7 * SECOND_MS;
const MAX_GAPS = 200;
const MAX_LEADER_TERMS = 200;
const MAX_MEMBERSHIP_CHANGES = 20;

export function newRaft(): Raft {
  return {
    role: "unknown",
    roleSinceMs: null,
    term: null,
    leader: null,
    voters: [],
    learners: [],
    sawConfiguration: false,
    sawVoters: false,
    dropped: { leaderTerms: 0, gaps: 0, untilMs: NO_TIME },
    configurations: [],
    transferMs: null,
    gaps: [],
    leaderTerms: [],
    removals: [],
    secondVoters: [],
  };
}

function openGap(raft: Raft): LeaderlessPeriod | undefined {
  const gap = raft.gaps.at(-1);
  return gap?.outcome === "open" ? gap : undefined;
}

function beginGap(
  raft: Raft,
  event: LineEvent,
  lostLeader: string | null,
  start?: { readonly isFresh: boolean },
): LeaderlessPeriod {
  const gap = newGap(event, lostLeader, start);
  const dropped = pushKeepingGravest(raft.gaps, gap, MAX_GAPS, gravityOfGap);
  if (dropped) forget(raft, "gaps", dropped.lastMs);
  return gap;
}

function forget({ dropped }: Raft, what: "gaps" | "leaderTerms", atMs: number): void {
  dropped[what]++;
  dropped.untilMs = Math.max(dropped.untilMs, atMs);
}

export function cutGap(raft: Raft): void {
  const gap = openGap(raft);
  if (gap) gap.outcome = "cut";
}

/** A new process knows no leader. With an empty data folder, as after `kubeadm reset`, it knows nothing. */
export function restartRaft(raft: Raft, event: LineEvent, isFresh: boolean): void {
  cutGap(raft);
  Object.assign(raft, { role: "unknown", roleSinceMs: null, leader: null, transferMs: null });
  if (isFresh) Object.assign(raft, { term: null, voters: [], learners: [], sawConfiguration: false, removals: [] });
  beginGap(raft, event, null, { isFresh });
}

function loseLeader(raft: Raft, event: LineEvent, previous: string | null): LeaderlessPeriod {
  const gap = openGap(raft) ?? beginGap(raft, event, previous);
  raft.leader = null;
  gap.lastMs = event.atMs;
  return gap;
}

function learnLeader(raft: Raft, event: LineEvent, leader: string, previous: string | null): LeaderTerm | null {
  const { atMs, line } = event;
  const gap = openGap(raft);
  if (!gap && raft.leader === leader) return null;
  if (gap) {
    Object.assign(gap, { outcome: "elected", lastMs: atMs });
    gap.lines.push(line);
  }
  const replaced = previous ?? gap?.lostLeader ?? raft.leader;
  const removal = raft.removals.find(({ id }) => id === replaced)?.line ?? null;
  const leaderTerm = {
    atMs,
    leader,
    term: raft.term,
    previous: replaced,
    leaderlessMs: gap ? Math.max(0, atMs - gap.startMs) : 0,
    isPlanned: removal !== null || (raft.transferMs !== null && atMs - raft.transferMs < TRANSFER_MS),
    removal,
    line,
  };
  raft.leader = leader;
  const dropped = pushKeepingGravest(raft.leaderTerms, leaderTerm, MAX_LEADER_TERMS, ({ isPlanned, previous }) =>
    Number(!isPlanned && previous !== null),
  );
  if (dropped) forget(raft, "leaderTerms", dropped.atMs);
  return leaderTerm;
}

function setVoters(raft: Raft, voters: string[], { atMs, line }: LineEvent, selfId: string | null): void {
  // A learner is promoted only once it is running, so nothing waits for it.
  const id = voters.find((voter) => voter !== selfId && !raft.learners.includes(voter));
  if (id && raft.role === "leader" && raft.voters.length === 1 && voters.length === 2)
    pushCapped(raft.secondVoters, { id, atMs, line }, MAX_MEMBERSHIP_CHANGES);
  raft.voters = voters;
}

function changeMembers(
  raft: Raft,
  event: LineEvent,
  { change, id }: FactOf<"membership">,
  selfId: string | null,
): void {
  const { atMs, line } = event;
  if (change === "removed") pushCapped(raft.removals, { id, atMs, line }, MAX_MEMBERSHIP_CHANGES);
  if (raft.sawConfiguration) return;
  const others = raft.voters.filter((voter) => voter !== id);
  // A lone "added member" in a log that begins mid-run does not make that member the only voter.
  const isVoter = change !== "removed" && (raft.sawVoters || raft.gaps.some((gap) => gap.isFreshCluster));
  setVoters(raft, isVoter ? [...others, id] : others, event, selfId);
}

/** Call it after every line that may change the voters, and when the member begins to serve. */
export function noteConfiguration({ configurations, voters }: Raft, atMs: number, isReplayed: boolean): void {
  const last = configurations.at(-1);
  if (voters.length === 0 || (last?.isReplayed === isReplayed && last.voters.join() === voters.join())) return;
  if (last?.isReplayed && isReplayed) configurations.pop();
  pushCapped(configurations, { atMs, voters, isReplayed }, MAX_LEADER_TERMS);
}

/** In an excerpt, the elections are all that tells who the voters are, and that the member has only just started. */
function learnFromElection(raft: Raft, gap: LeaderlessPeriod, selfId: string | null, hasWon: boolean): void {
  if (selfId === null) return;
  // A candidate asks every other voter, so a round that is over has named them all.
  const isAlone = hasWon && gap.asked.length === 0 && gap.votes.join() === selfId;
  if (raft.voters.length === 0 && (isAlone || gap.asked.length > 0)) raft.voters = [selfId, ...gap.asked];
  // A lone voter has nobody to lose the lead to, and no leader comes before term 2.
  if (gap.lostLeader !== null || gap.isAtStart) return;
  gap.isFreshCluster = raft.term !== null && raft.term <= 1;
  gap.isAtStart = gap.isFreshCluster || raft.voters.length === 1;
}

/** Returns the leader term that the line begins, if it begins one. */
export function reduceRaft(raft: Raft, event: LineEvent<RaftFact>, selfId: string | null): LeaderTerm | null {
  const { fact, atMs, line } = event;
  const open = openGap(raft);
  switch (fact.kind) {
    case "role":
      if (fact.role !== raft.role) raft.roleSinceMs = atMs;
      raft.role = fact.role;
      raft.term = fact.term;
      if (fact.role === "leader" && open) learnFromElection(raft, open, selfId, true);
      if (fact.role === "leader") return selfId === null ? null : learnLeader(raft, event, selfId, null);
      if (fact.role !== "follower" || raft.leader === selfId) loseLeader(raft, event, raft.leader);
      return null;
    case "leader":
      raft.term = fact.term ?? raft.term;
      if (fact.leader === null) {
        const gap = loseLeader(raft, event, fact.previous);
        if (gap.lostLeader === null && !gap.isAtStart) gap.lostLeader = fact.previous;
        return null;
      }
      if (raft.role === "unknown") raft.role = fact.leader === selfId ? "leader" : "follower";
      return learnLeader(raft, event, fact.leader, fact.previous);
    case "leaderless": {
      // A late vote also reaches the member that has won in the meantime.
      const gap = fact.sign === "late-vote" ? open : loseLeader(raft, event, raft.leader);
      if (!gap) return null;
      raft.term = fact.term ?? raft.term;
      if (fact.sign === "campaign") learnFromElection(raft, gap, selfId, false);
      noteLeaderless(gap, fact, line);
      return null;
    }
    case "vote-request":
      noteVoteRequest(loseLeader(raft, event, raft.leader), fact);
      return null;
    case "vote":
      if (open) noteVote(open, fact);
      return null;
    case "transfer":
      raft.transferMs = atMs;
      return null;
    case "configuration":
      setVoters(raft, fact.voters, event, selfId);
      Object.assign(raft, { learners: fact.learners, sawConfiguration: true });
      return null;
    case "voters":
      if (!raft.sawConfiguration && (fact.ids?.length || (fact.ids === null && selfId !== null))) {
        raft.voters = fact.ids ?? [selfId ?? ""];
        raft.sawVoters = true;
      }
      return null;
    case "membership":
      changeMembers(raft, event, fact, selfId);
      return null;
  }
}

/** Only a leader sends heartbeats, which tells the role where the election has been rotated away. */
export function noteHeartbeat(raft: Raft, selfId: string | null): void {
  if (raft.role !== "unknown") return;
  raft.role = "leader";
  raft.leader = selfId;
}
