/**
 * A recording does not name the host that it was made on, and every host has the same unit name and loopback port. Where
 * recordings come from several hosts, each host is given a name, as if it had been read over ssh.
 */

import { dirname } from "node:path";
import { countBy } from "es-toolkit";
import { groupByTime, type Interval } from "../../../cluster/spans.ts";
import { parseMetrics } from "../../../probes/metrics/prometheus-text.ts";
import { NO_TIME } from "../../../text/format.ts";
import type { Recording } from "../builder.ts";

/** The recordings that were made on one host, oldest first. */
export interface RecordingHost {
  readonly name: string;
  readonly recordings: readonly Recording[];
}

/** Null where all the recordings are from one host, which then needs no name. */
export type HostNames = (recording: Recording) => string | null;

const LOOPBACK_URL = /^https?:\/\/(?:127\.|localhost|\[::1\])/;

function nodesIn({ logs }: Recording): string[] {
  return [...new Set(logs.flatMap(({ log: { stream } }) => (stream.host === null ? (stream.origin ?? []) : [])))];
}

function membersIn({ series }: Recording): string[] {
  return series.flatMap(({ probe, stream, lastText }) => {
    const isOwn = probe === "metrics" && stream.host === null && LOOPBACK_URL.test(stream.key);
    const id = isOwn && parseMetrics(lastText)?.id;
    return id ? `member ${id} at ${stream.key}` : [];
  });
}

/** What only a recording from the same host would have too. */
function marksOf(recording: Recording, joints: ReadonlySet<number | null>): string[] {
  const members = membersIn(recording);
  const ends = [recording.continuesMs, recording.endMs].filter((atMs) => atMs !== null && joints.has(atMs));
  return [...members, ...nodesIn(recording).map((node) => `node ${node}`), ...ends.map((atMs) => `joint ${atMs}`)];
}

function hasOwnHost({ logs, series }: Recording): boolean {
  return logs.some(({ log }) => log.stream.host === null) || series.some(({ stream }) => stream.host === null);
}

function timeCoveredBy(recordings: readonly Recording[]): Interval {
  const timesMs = recordings
    .flatMap(({ startMs, endMs, logs }) => [startMs, endMs, ...logs.map(({ firstMs }) => firstMs)])
    .filter((atMs) => atMs !== NO_TIME);
  return { startMs: Math.min(...timesMs), endMs: Math.max(...timesMs) };
}

/** Groups that follow one another, and name no different nodes or members, come from one host whose log has rotated. */
function areOneHost(groups: readonly (readonly Recording[])[]): boolean {
  const isNamedOnce = (namesIn: (recording: Recording) => string[]): boolean =>
    groups.filter((group) => group.flatMap(namesIn).length > 0).length <= 1;
  return (
    isNamedOnce(nodesIn) && isNamedOnce(membersIn) && groupByTime(groups, timeCoveredBy, 0).length === groups.length
  );
}

/** A host is named after its node or the folder of its rolling files, if no other host has that name too. */
function namesOf(first: Recording): string[] {
  const nodes = nodesIn(first);
  return [...(nodes.length === 1 ? nodes : []), ...(first.isRolling ? [dirname(first.name)] : [])];
}

/**
 * Empty if all the recordings are from one host. `sharedLogs` has, for each log that was read on a recording's own host,
 * the recordings that hold a part of it.
 */
export function hostsOf(
  recordings: readonly Recording[],
  sharedLogs: readonly ReadonlySet<Recording>[],
): RecordingHost[] {
  let hosts: { readonly marks: ReadonlySet<string>; readonly members: ReadonlySet<Recording> }[] = [];
  // A rolling file goes on from the very time at which the one before it ends.
  const joints = new Set(recordings.map(({ continuesMs }) => continuesMs));
  for (const recording of recordings.filter(hasOwnHost)) {
    const logs = sharedLogs.flatMap((holders, index) => (holders.has(recording) ? `log ${index}` : []));
    const marks = [...marksOf(recording, joints), ...logs];
    const same = hosts.filter((host) => marks.some((mark) => host.marks.has(mark)));
    const joined = {
      marks: new Set([...marks, ...same.flatMap((host) => [...host.marks])]),
      members: new Set([recording, ...same.flatMap((host) => [...host.members])]),
    };
    hosts = [...hosts.filter((host) => !same.includes(host)), joined];
  }
  const groups = hosts.map(({ members }) => recordings.filter((recording) => members.has(recording)));
  if (areOneHost(groups)) return [];
  const uses = countBy(
    groups.flatMap((group) => group.slice(0, 1).flatMap(namesOf)),
    String,
  );
  return groups.flatMap((group) =>
    group
      .slice(0, 1)
      .map((first) => ({ name: namesOf(first).find((name) => uses[name] === 1) ?? first.name, recordings: group })),
  );
}
