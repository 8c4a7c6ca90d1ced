/** The checks of what will do harm later. One that could not be made does not hold up a restart. */

import { maxBy, minBy, uniq } from "es-toolkit";
import { faultsOf } from "../../advice/known-faults.ts";
import { parseVersion } from "../../advice/version.ts";
import { dateFaultsOf, faultInWords, timeLeftInWords, validitiesOf } from "../../diagnose/certificates/faults.ts";
import { urgencyOf } from "../../diagnose/incidents.ts";
import type { Finding } from "../../diagnose/types.ts";
import { certificatesOf } from "../../store/selectors/certificates.ts";
import { DAY_MS, formatBytes, formatDuration, formatPercent, listInWords, plural } from "../../text/format.ts";
import { isAlarm } from "./availability.ts";
import { type Checked, fail, type Outcome, pass, unknown, warn } from "./check.ts";

const goingOn = ({ incidents }: Checked): Finding[] =>
  incidents.flatMap(({ occurrences }) => occurrences).filter(({ ongoing, severity }) => ongoing && severity !== "info");

const isLackOfSpace = ({ cause, reason }: Finding): boolean =>
  cause === "no-space" || reason === "near-quota" || reason === "disk-full";

export function space(checked: Checked): Outcome {
  const { members, lookAt } = checked;
  const lack = goingOn(checked).find((found) => isLackOfSpace(found) && !isAlarm(found));
  if (lack) return fail(lack.summary);
  const uses = members.flatMap((member) => {
    const { databaseBytes, quotaBytes } = lookAt(member)?.lifetime ?? {};
    return databaseBytes && quotaBytes ? { label: member.label, share: databaseBytes / quotaBytes, quotaBytes } : [];
  });
  const fullest = maxBy(uses, ({ share }) => share);
  if (!fullest) return unknown("The size of the database was not measured.");
  const database = `The largest database, on ${fullest.label}, is at ${formatPercent(fullest.share)} of its ${formatBytes(fullest.quotaBytes)} quota`;
  const freeBytes = members.flatMap(
    ({ host }) => (host?.problem === null && host.latest?.sample.space?.freeBytes) || [],
  );
  const disk =
    freeBytes.length > 0
      ? `the fullest disk has ${formatBytes(Math.min(...freeBytes))} free`
      : "the disks' free space was not measured";
  return (fullest.share >= 1 ? fail : pass)(`${database}; ${disk}.`);
}

/** The 99th percentiles that etcd's own documentation asks for. */
const SYNC_LIMITS = [
  { histogram: "fsync", name: "WAL fsync", limitMs: 10 },
  { histogram: "commit", name: "backend commit", limitMs: 25 },
] as const;

export function disk({ members, lookAt }: Checked): Outcome {
  const worst = SYNC_LIMITS.flatMap(({ histogram, name, limitMs }) => {
    const measured = members.flatMap((member) => {
      const latency = lookAt(member)?.lifetime.latencies[histogram];
      return latency?.count ? { label: member.label, p99Ms: latency.p99Ms, name, limitMs } : [];
    });
    return maxBy(measured, ({ p99Ms }) => p99Ms) ?? [];
  });
  if (worst.length === 0) return unknown("No sync was measured.");
  const missed = worst.filter(({ p99Ms, limitMs }) => p99Ms > limitMs);
  const clauses = (missed.length > 0 ? missed : worst).map(
    ({ name, p99Ms, label, limitMs }) =>
      `${name} ${formatDuration(p99Ms)}${missed.length > 0 ? ` on ${label}, where etcd needs ${limitMs}ms` : ""}`,
  );
  return (missed.length > 0 ? warn : pass)(`The worst p99 since a member's start: ${clauses.join("; ")}.`);
}

/** A restart makes every connection anew, and a rollout that is begun must be able to finish. */
const EXPIRY_FAILURE_MS = 2 * DAY_MS;

export function certificates({ state, members, history: { nowMs } }: Checked): Outcome {
  const faults = members.flatMap((member) => dateFaultsOf(state, member, nowMs));
  const leftMs = (fault: (typeof faults)[number]): number => (fault.reason === "expiring" ? fault.atMs - nowMs : 0);
  const worst = minBy(faults, leftMs);
  if (worst) return (leftMs(worst) < EXPIRY_FAILURE_MS ? fail : warn)(faultInWords(worst, nowMs));
  const readings = members.map((member) => ({
    label: member.label,
    files: certificatesOf(state, member)?.sample.files,
  }));
  const unread = readings.flatMap(({ label, files }) => (files ? [] : label));
  if (members.length === 0 || unread.length > 0)
    return unknown(
      `They are read only where etcd's process is found${unread.length < members.length ? `, and so not on ${listInWords(unread)}` : ", on this host or over --ssh"}.`,
    );
  const [problem] = readings.flatMap(({ label, files = [] }) =>
    files.flatMap(({ path, problem: why }) => (why ? `${path} on ${label} was not read, as ${why}.` : [])),
  );
  if (problem) return unknown(problem);
  const validities = members.flatMap((member) =>
    validitiesOf(state, member, nowMs).map((one) => ({ ...one, label: member.label })),
  );
  const first = minBy(validities, ({ untilMs }) => untilMs);
  if (!first) return pass("etcd names no certificate.");
  return pass(
    `Of ${plural(validities.length, "file")}, the first to expire is ${first.path} on ${first.label}, in ${timeLeftInWords(first.untilMs - nowMs)}.`,
  );
}

export function version({ members, lookAt }: Checked): Outcome {
  const known = members.flatMap((member) => {
    const text = lookAt(member)?.lifetime.version ?? member.version;
    return text ? { label: member.label, text } : [];
  });
  const versions = uniq(known.map(({ text }) => text));
  const [only] = versions;
  if (!only) return unknown("No member's version is known.");
  if (versions.length > 1)
    return warn(`The members differ: ${listInWords(known.map(({ label, text }) => `${label} runs ${text}`))}.`);
  const fault = faultsOf(parseVersion(only)).find(({ isSilent }) => isSilent);
  return fault
    ? warn(`In etcd ${only}, ${fault.what}. ${fault.mendedIn} mends that.`)
    : pass(`Every member that was read runs ${only}.`);
}

/** Alarms, space and the dates of certificates have checks of their own, which measure what a log only remembers. */
export function incidents(checked: Checked): Outcome {
  const others = goingOn(checked).filter(
    (found) => !isAlarm(found) && !isLackOfSpace(found) && found.variant !== "certificate",
  );
  const worst = maxBy(others, urgencyOf);
  if (worst)
    return fail(
      `${worst.summary}${others.length > 1 ? ` ${others.length - 1} more ${others.length > 2 ? "are" : "is"} going on.` : ""}`,
    );
  if (checked.members.length === 0) return unknown("Nothing of etcd's was read.");
  const [lost] = checked.history.lostSources;
  if (lost) return unknown(lost.message);
  return pass(
    `None is going on${checked.members.some(({ streams }) => streams.length > 0) ? "" : ", by the metrics alone"}.`,
  );
}
