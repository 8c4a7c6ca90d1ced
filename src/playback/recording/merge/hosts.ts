/**
 * A recording does not name the host that it was made on, and every host has the same unit name and loopback port. Where
 * recordings come from several hosts, each host is given a name, as if it had been read over ssh. Without proof
 * they are kept apart, as one host's lines could hide another's crash. Logs that name the same member are joined later.
 */

import { dirname } from "node:path";
import { countBy } from "es-toolkit";
import { parseMetrics } from "../../../probes/metrics/prometheus-text.ts";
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

/** What only a recording from the same host would have too. */
function marksOf(recording: Recording, joints: ReadonlySet<number | null>): string[] {
  const members = recording.series.flatMap(({ probe, stream, lastText }) => {
    const isOwn = probe === "metrics" && stream.host === null && LOOPBACK_URL.test(stream.key);
    const id = isOwn && parseMetrics(lastText)?.id;
    return id ? `member ${id} at ${stream.key}` : [];
  });
  const ends = [recording.continuesMs, recording.endMs].filter((atMs) => atMs !== null && joints.has(atMs));
  return [...members, ...nodesIn(recording).map((node) => `node ${node}`), ...ends.map((atMs) => `joint ${atMs}`)];
}

function hasOwnHost({ logs, series }: Recording): boolean {
  return logs.some(({ log }) => log.stream.host === null) || series.some(({ stream }) => stream.host === null);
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
  const groups = hosts.flatMap(({ members }) => {
    const own = recordings.filter((recording) => members.has(recording));
    return own[0] ? { own, names: namesOf(own[0]), file: own[0].name } : [];
  });
  if (groups.length < 2) return [];
  const uses = countBy(
    groups.flatMap(({ names }) => names),
    String,
  );
  return groups.map(({ own, names, file }) => ({
    name: names.find((name) => uses[name] === 1) ?? file,
    recordings: own,
  }));
}
