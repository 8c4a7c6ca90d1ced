/** The checks that a restart needs. Each passes only on a measurement, and reads the members' conditions from the history. */

import { uniq } from "es-toolkit";
import { historyOfMember, type MemberHistory } from "../../cluster/history.ts";
import { spareVoters } from "../../cluster/majority.ts";
import { absenceClauses, absenceOf, joinClauses } from "../../diagnose/members/conditions.ts";
import { listInWords, plural, SECOND_MS, shortId } from "../../text/format.ts";
import { type Checked, fail, type Outcome, pass, unknown, warn } from "./check.ts";

/** A leader sends to each member several times a second, and even a try that hangs has failed by then. */
const REMOVED_AFTER_MS = 15 * SECOND_MS;

const labelsOf = (some: readonly MemberHistory[]): string => listInWords(some.map(({ label }) => label));
const verb = ({ length }: readonly unknown[], one: string, many: string): string => (length === 1 ? one : many);

function measuredLeader({ history, lookAt }: Checked): MemberHistory | undefined {
  return history.members.find(({ member, now }) => now.isLeader && lookAt(member)?.lifetime.role === "leader");
}

function unansweredEndpoints({ state }: Checked): string[] {
  return (state.samples.metrics ?? []).flatMap(({ ref, problem }) => (problem ? `${ref.key}: ${problem}` : []));
}

function whyNotMeasured(checked: Checked): string {
  const [first] = unansweredEndpoints(checked);
  if (first) return `No metrics could be read (${first}).`;
  return `No metrics were read${checked.awaited ? ` (${checked.awaited})` : ""}: run this as root on a member's host, or give --ssh or --metrics-url.`;
}

export function quorum(checked: Checked): Outcome {
  const { history, lookAt } = checked;
  const measured = history.members.filter(({ member }) => lookAt(member));
  const leader = measuredLeader(checked);
  if (history.now.state === "lost") return fail("There is no quorum, so nothing can be written.");
  if (measured.length === 0) return unknown(whyNotMeasured(checked));
  if (history.now.state === "electing" || measured.every(({ member }) => !lookAt(member)?.lifetime.hasLeader))
    return fail("No member that answers has a leader.");
  if (leader?.now.isStalled) return fail(`${leader.label} leads, but no majority acknowledges its writes.`);
  // An alarm is listed through raft too, but older versions answer that from their own memory.
  const witness = measured.find(({ member }) => lookAt(member)?.health?.is === "healthy");
  if (witness)
    return pass(`${leader ? `${leader.label} leads, and a` : "A"} quorum confirmed a read through ${witness.label}.`);
  return leader
    ? pass(`${leader.label} leads, by its metrics.`)
    : unknown("The members that answer follow a leader whose own metrics were not read.");
}

interface Membership {
  readonly voters: readonly MemberHistory[];
  /** The IDs of the voters, or of peers that may be voters, of which nothing at all was read. */
  readonly strangers: readonly string[];
  readonly isListed: boolean;
}

/** Where no log lists the voters, the metrics name every peer that a member has had since it started, removed ones too. */
function membershipOf(checked: Checked): Membership {
  const { history, members, lookAt } = checked;
  const listed = members.some(({ raft }) => raft.voters.length > 0) ? history.now.voters : null;
  if (listed) {
    const voters = listed.flatMap((id) => historyOfMember(history, id) ?? []);
    return { voters, strangers: listed.filter((id) => !voters.some((one) => one.id === id)), isListed: true };
  }
  const leaders = lookAt(measuredLeader(checked)?.member ?? null)?.silentForMs;
  const named = leaders
    ? [...leaders.keys()]
    : members.flatMap((member) => [...(lookAt(member)?.silentForMs.keys() ?? [])]);
  const voters = history.members.filter(
    ({ member, now }) => member && now.condition !== "removed" && lookAt(member)?.lifetime.role !== "learner",
  );
  const isRead = (id: string): boolean => members.some((member) => (member.id ?? lookAt(member)?.lifetime.id) === id);
  const isRemoved = (id: string): boolean =>
    historyOfMember(history, id)?.now.condition === "removed" || (leaders?.get(id) ?? 0) >= REMOVED_AFTER_MS;
  return { voters, strangers: uniq(named).filter((id) => !isRead(id) && !isRemoved(id)), isListed: false };
}

/** With a link between two voters down, restarting the third would leave no majority that can talk. */
function brokenLinks({ lookAt }: Checked, voters: readonly MemberHistory[]): string[] {
  const endOf = ({ member }: MemberHistory, other: MemberHistory) => {
    const [look, id] = [lookAt(member), lookAt(other.member)?.lifetime.id ?? ""];
    const peers = look?.lifetime.peers ?? {};
    // Before 3.4 the metrics do not say which peers are connected.
    const isUntold = Object.keys(peers).length === 0 && /^3\.[0-3]\./.test(member?.version ?? "");
    return { isActive: isUntold || !!peers[id], writes: !!look?.streams.writesTo.has(id) };
  };
  const isLinked = (one: MemberHistory, other: MemberHistory): boolean => {
    const ends = [endOf(one, other), endOf(other, one)];
    return ends.some(({ isActive }) => isActive) && ends.every(({ isActive, writes }) => isActive || writes);
  };
  return voters.flatMap((one, place) => {
    const lost = voters.slice(place + 1).filter((other) => !isLinked(one, other));
    return lost.length > 0 ? `${one.label} is not connected to ${labelsOf(lost)}` : [];
  });
}

/** Null if each follower hears every other voter. The leader's links show in the followers' own conditions. */
function unheardVoters({ lookAt }: Checked, voters: readonly MemberHistory[]): Outcome | null {
  const followers = voters.filter(({ member }) => lookAt(member)?.lifetime.role === "follower");
  if (followers.length < 2) return null;
  const heardBy = ({ member }: MemberHistory): number | null => lookAt(member)?.streams.peersHeard ?? null;
  const deaf = followers.filter((one) => (heardBy(one) ?? voters.length) < voters.length - 1);
  if (deaf.length > 0)
    return fail(
      `${labelsOf(deaf)} ${verb(deaf, "does", "do")} not hear every peer, so a link may be dropping packets.`,
    );
  return followers.some((one) => heardBy(one) === null)
    ? unknown("Nothing shows yet that the followers hear each other.")
    : null;
}

export function voters(checked: Checked): Outcome {
  const { lookAt, members } = checked;
  const { voters: known, strangers, isListed } = membershipOf(checked);
  const count = known.length + strangers.length;
  const away = known.flatMap(({ now, label }) => {
    const absence = now.condition === "serving" || now.condition === "unknown" ? null : absenceOf(now);
    return absence ? { ...absence, label } : [];
  });
  const unmeasured = known.filter(({ member, now }) => !lookAt(member) || now.condition !== "serving");
  if (away.length > 0) {
    const upCount = known.length - unmeasured.length;
    const up = isListed
      ? `${upCount} of ${plural(count, "voter")} ${upCount === 1 ? "is" : "are"} shown to be up: `
      : "";
    return fail(`${up}${joinClauses(absenceClauses(away))}.`);
  }
  if (!members.some(lookAt)) return unknown(whyNotMeasured(checked));
  const [unanswered] = unansweredEndpoints(checked);
  // Where the voters are listed, an endpoint that is none of theirs does not matter.
  if (unanswered && !isListed) return fail(`An endpoint does not answer (${unanswered}).`);
  const unsettled = unmeasured.filter(({ member }) => lookAt(member));
  if (unsettled.length > 0) return fail(`${labelsOf(unsettled)} ${verb(unsettled, "does", "do")} not serve yet.`);
  const unread = [...unmeasured.map(({ label }) => label), ...strangers.map((id) => `member ${shortId(id)}`)];
  if (unread.length > 0) {
    const isConnected = (id: string): boolean => members.some((member) => lookAt(member)?.lifetime.peers[id]);
    const fix = unanswered
      ? ` (${unanswered})`
      : ": give every member's host with --ssh, or its endpoint with --metrics-url";
    return {
      ...unknown(`Nothing measures ${listInWords(unread)}, which may be down or behind${fix}.`),
      isPending: !isListed && unmeasured.length === 0 && !strangers.some(isConnected),
    };
  }
  const links = brokenLinks(checked, known);
  if (links.length > 0) return fail(`${links.join("; ")}.`);
  const unheard = unheardVoters(checked, known);
  // A late heartbeat looks the same for one round.
  if (unheard) return { ...unheard, isPending: true };
  const spare = spareVoters(count, count);
  const all = count === 1 ? "The only voter is up" : `${count} of ${count} voters are up`;
  return spare > 0
    ? pass(`${all}, and ${spare} can be restarted.`)
    : warn(`${all}, but a restart stops writes until it is over.`);
}

export function caughtUp(checked: Checked): Outcome {
  const { history, lookAt } = checked;
  const measured = history.members.filter(({ member }) => lookAt(member));
  if (measured.length === 0) return unknown(whyNotMeasured(checked));
  const leader = measuredLeader(checked);
  const committed = lookAt(leader?.member ?? null)?.lifetime.committedIndex ?? null;
  const behind = measured.filter(({ now }) => now.condition === "catching-up");
  if (behind.length > 0) {
    const clauses = behind.map(({ label, member }) => {
      const entries = (committed ?? 0) - (lookAt(member)?.lifetime.appliedIndex ?? 0);
      return `${label} is ${entries > 0 ? `${entries.toLocaleString("en-US")} ${entries === 1 ? "entry" : "entries"} behind` : "still catching up"}`;
    });
    return fail(`${listInWords(clauses)}.`);
  }
  // A member that is not asked for its health has yet to apply what the leader had committed a round earlier.
  const unproven = measured.filter(({ member }) => {
    const health = lookAt(member)?.health;
    return !health || health.is === "unanswered" || (health.is !== "healthy" && committed === null);
  });
  if (unproven.length > 0)
    return unknown(`Nothing shows yet that ${labelsOf(unproven)} ${verb(unproven, "has", "have")} caught up.`);
  return pass(`${labelsOf(measured)} ${verb(measured, "has", "have")} applied all that was committed.`);
}

const ALARMS: Readonly<Record<string, string>> = { "no-space": "NOSPACE", corruption: "CORRUPT" };

export const isAlarm = ({ cause }: { readonly cause: string }): boolean => cause in ALARMS;

/** Before 3.6 the metrics do not show an alarm, and 3.6 logs neither its start nor its end. /health does, in all versions. */
export function alarms({ history, incidents, lookAt }: Checked): Outcome {
  const healths = history.members.flatMap(({ member, label }) => {
    const health = lookAt(member)?.health;
    return health ? { ...health, label } : [];
  });
  const [named] = healths.flatMap((health) => (health.is === "under-alarm" ? health.alarm : []));
  const isClear = healths.some(({ is }) => is === "healthy");
  const logged = incidents.find(({ ongoing, worst }) => ongoing && isAlarm(worst));
  const alarm = named ?? (logged && !isClear ? ALARMS[logged.worst.cause] : undefined);
  if (alarm) return fail(`The ${alarm} alarm stands, so etcd refuses ${alarm === "NOSPACE" ? "writes" : "requests"}.`);
  const unwell = healths.filter(({ is }) => is === "unhealthy").map(({ label }) => label);
  if (unwell.length > 0)
    return fail(
      `${listInWords(unwell)} ${verb(unwell, "calls itself", "call themselves")} unhealthy: an alarm stands, or a read found no quorum.`,
    );
  if (isClear) return pass("No alarm stands.");
  const [problem] = healths.flatMap((health) => (health.is === "unanswered" ? health.problem : []));
  return unknown(`No member has answered /health, which shows alarms${problem ? ` (${problem})` : ""}.`);
}
