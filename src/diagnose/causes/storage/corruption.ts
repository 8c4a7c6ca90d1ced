import { maxBy } from "es-toolkit";
import { listInWords } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import { subjectById, subjectOf } from "../../cluster.ts";
import { measuredAlarms } from "../../host/alarms.ts";
import type { Draft, Subject } from "../../types.ts";
import { defineCause } from "../define.ts";
import type { Account, MemberSignal, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";

interface Blame {
  readonly subject: Subject | null;
  readonly clause: string;
  /** A majority agrees against the subject. */
  readonly isProven?: boolean;
}

const EITHER = "either may be the damaged one";

/**
 * The leader, or a member that is starting, compares its hash with each peer's and names those that differ.
 * If it is the damaged one itself, it names the sound ones.
 */
function blameByHashes({ cluster, logged }: Occurrence): Blame | null {
  const latest = maxBy(logged, ({ signal }) => signal.hashCheck?.atMs ?? Number.NEGATIVE_INFINITY);
  if (!latest?.signal.hashCheck) return null;
  const { member } = latest;
  const { differing } = latest.signal.hashCheck;
  const peers = differing.flatMap((id) => (id === null ? [] : [subjectById(cluster, id)]));
  const isEachNamed = peers.length === differing.length;
  const unnamed = differing.length === 1 ? "one peer" : `${differing.length} peers`;
  const others = isEachNamed ? listInWords(peers.map(({ label }) => label).sort()) : unnamed;
  const voters = member.raft.voters.length;
  const own = `The data of ${member.label} differ from those of ${others}`;
  if (differing.length > 1 && 2 * differing.length > voters)
    return { subject: subjectOf(member), clause: own, isProven: true };
  // A member that is starting skips the peers that are down or behind it, and two members have no majority.
  if (isFromFailedStart(latest)) return { subject: subjectOf(member), clause: `${own}, and ${EITHER}` };
  if (voters === 2) return { subject: null, clause: `${own}, and ${EITHER}` };
  const [only] = isEachNamed && peers.length === 1 ? peers : [];
  return {
    subject: only ?? null,
    isProven: voters > 2,
    clause: `The data of ${others} differ from those of ${member.label}`,
  };
}

/** 3.6 counts the hashes itself, and names the members outside the majority. */
function blameByMajority({ cluster, logged }: Occurrence): Blame | null {
  const fields = logged.findLast(({ signal }) => signal.fields.hasMajority === "true")?.signal.fields;
  const odd = (fields?.peers?.match(/[0-9a-f]{1,16}/g) ?? []).map((id) => subjectById(cluster, id));
  const [only] = odd.length === 1 ? odd : [];
  const clause = `The data of ${listInWords(odd.map(({ label }) => label))} differ from those of the majority`;
  return odd.length > 0 ? { subject: only ?? null, clause, isProven: true } : null;
}

/** An alarm names only the first peer that was found to differ from the leader. */
function blameByAlarm({ cluster, logged }: Occurrence): Blame {
  const peer = logged.find(({ signal }) => signal.peer)?.signal.peer;
  return {
    subject: null,
    clause: peer
      ? `The data of ${subjectById(cluster, peer).label} differ from the leader's, and ${EITHER}`
      : "The members' data differ, and the log does not say whose",
  };
}

function explain(found: Occurrence): Account {
  const blame = blameByMajority(found) ?? blameByHashes(found) ?? blameByAlarm(found);
  const { subject, clause } = blame;
  const { ongoing } = found;
  const isUnderAlarm = !found.logged.every(isFromFailedStart);
  const remedy = { for: "corruption", subject, isProven: blame.isProven ?? false, isUnderAlarm } as const;
  if (!isUnderAlarm) return { subject, summary: `${clause}.`, remedy };
  const effect = ongoing
    ? "refuses requests until the CORRUPT alarm is disarmed"
    : "refused requests under its CORRUPT alarm";
  return { subject, summary: `${clause}: etcd ${effect}.`, remedy, outlastsSubject: true };
}

/** The check at a start ends the process, and raises no alarm. */
function isFromFailedStart({ member, signal }: MemberSignal): boolean {
  const run = member.runs.findLast(({ first }) => first.atMs <= signal.lastMs);
  return signal.hashCheck !== null && !signal.wasRaised && run?.sawStart === true && run.servingMs === null;
}

/** A member that failed its check at a start is sound again once it serves. */
function endedAt(seen: MemberSignal): number | undefined {
  if (!isFromFailedStart(seen)) return undefined;
  const back = seen.member.runs.find(({ first, servingMs }) => first.atMs > seen.signal.lastMs && servingMs !== null);
  return back?.servingMs ?? undefined;
}

function detect(cluster: Cluster): Draft[] {
  const logged = whenLogged("corruption", { severity: "critical", overAfterMs: null, endedAt, explain })(cluster);
  const measured = measuredAlarms(cluster, "CORRUPT", logged).map(
    ({ member, ...seen }): Draft => ({
      ...seen,
      severity: "critical",
      confidence: "likely",
      subject: null,
      summary: `The metrics of ${member.label} show a CORRUPT alarm, under which etcd refuses requests.`,
      remedy: { for: "corruption", subject: null, isProven: false, isUnderAlarm: true },
    }),
  );
  return [...logged, ...measured];
}

export const corruption = defineCause({
  id: "corruption",
  title: "corruption",
  detect,
});
