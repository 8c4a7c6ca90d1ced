import { groupBy, maxBy } from "es-toolkit";
import { type Alarm, isFromFailedStart } from "../../../cluster/alarms.ts";
import { isWithin } from "../../../cluster/spans.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { signalsOf } from "../../../store/selectors/signals.ts";
import { listInWords } from "../../../text/format.ts";
import { type Cluster, subjectById, subjectOf } from "../../cluster.ts";
import type { Draft, Subject } from "../../types.ts";
import { defineCause } from "../define.ts";
import type { MemberSignal } from "../when-logged.ts";
import { alarmDraft } from "./no-space.ts";

interface Occurrence {
  readonly cluster: Cluster;
  readonly logged: readonly MemberSignal[];
}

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
  if (isFromFailedStart(member, latest.signal)) return { subject: subjectOf(member), clause: `${own}, and ${EITHER}` };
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

function blameOf(found: Occurrence): Blame {
  return blameByMajority(found) ?? blameByHashes(found) ?? blameByAlarm(found);
}

function underAlarm(cluster: Cluster, alarm: Alarm): Draft {
  const draft = alarmDraft(alarm);
  const logged = alarm.sightings.flatMap(({ member, signal }) => (member && signal ? { member, signal } : []));
  const { subject, clause, isProven = false } = blameOf({ cluster, logged });
  const effect = draft.ongoing
    ? "refuses requests until the CORRUPT alarm is disarmed"
    : "refused requests under its CORRUPT alarm";
  return {
    ...draft,
    confidence: alarm.sightings.every(({ by }) => by === "metrics") ? "likely" : "certain",
    subject,
    signal: "corruption",
    summary: `${clause}: etcd ${effect}.`,
    remedy: { for: "corruption", subject, isProven, isUnderAlarm: true },
    outlastsSubject: true,
  };
}

/** A member that failed its check of hashes at a start is sound again once it serves. */
function failedStarts(cluster: Cluster, member: Member): Draft[] {
  const signals = signalsOf(member, "corruption").filter((signal) => isFromFailedStart(member, signal));
  const backMs = (failedMs: number): number | undefined =>
    member.runs.find(({ first, servingMs }) => first.atMs > failedMs && servingMs !== null)?.servingMs ?? undefined;
  return Object.values(groupBy(signals, ({ lastMs }) => String(backMs(lastMs)))).map((alike) => {
    const lastMs = Math.max(...alike.map((signal) => signal.lastMs));
    const {
      subject,
      clause,
      isProven = false,
    } = blameOf({ cluster, logged: alike.map((signal) => ({ member, signal })) });
    return {
      severity: "critical",
      confidence: "certain",
      subject,
      startMs: Math.min(...alike.map(({ startMs }) => startMs)),
      endMs: backMs(lastMs) ?? lastMs,
      ongoing: backMs(lastMs) === undefined,
      signal: "corruption",
      summary: `${clause}.`,
      evidence: alike.flatMap(({ lines }) => lines).slice(0, 6),
      remedy: { for: "corruption", subject, isProven, isUnderAlarm: false },
    };
  });
}

function detect(cluster: Cluster): Draft[] {
  const alarms = cluster.history.alarms.filter(({ type }) => type === "CORRUPT");
  const isUnderAlarm = ({ startMs }: Draft): boolean =>
    alarms.some((alarm) => isWithin(startMs, alarm.startMs, alarm.endMs));
  return [
    ...alarms.map((alarm) => underAlarm(cluster, alarm)),
    ...cluster.members.flatMap((member) => failedStarts(cluster, member)).filter((draft) => !isUnderAlarm(draft)),
  ];
}

export const corruption = defineCause({
  id: "corruption",
  title: "corruption",
  detect,
});
