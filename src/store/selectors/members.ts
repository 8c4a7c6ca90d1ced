import { NO_TIME, shortId } from "../../text/format.ts";
import { type DataFolder, storedNameOf } from "../data/folders.ts";
import type { Run } from "../process/runs.ts";
import type { LeaderTerm, RaftRole } from "../raft/raft.ts";
import type { SlowPeriod } from "../requests/slow-periods.ts";
import { addToFigure, currentPeriods, type Figure } from "../requests/slowness.ts";
import type { HostSeries, Metrics } from "../samples.ts";
import type { Database, State, Stream } from "../state.ts";

export interface RaftView {
  readonly role: RaftRole;
  readonly roleSinceMs: number | null;
  /** The log has not said the role, and this is what the metrics say. */
  readonly roleIsFromMetrics: boolean;
  readonly term: number | null;
  readonly leader: string | null;
  readonly voters: readonly string[];
  readonly learners: readonly string[];
}

/** One etcd member, over all its restarts and files. */
export interface Member {
  /** Unique among members, and steady as more is learned about this one. */
  readonly key: string;
  readonly id: string | null;
  readonly clusterId: string | null;
  readonly name: string | null;
  /** What to call it: its name, or failing that its stream's. Unique among members. */
  readonly label: string;
  readonly version: string | null;
  /** Oldest first.  */
  readonly streams: readonly Stream[];
  readonly runs: readonly Run[];
  readonly firstMs: number;
  readonly lastMs: number;
  readonly raft: RaftView;
  readonly metrics: Metrics | null;
  /** Its process and the host that it runs on. */
  readonly host: HostSeries | null;
  /** Its data folder. A backup, and a folder whose log was not read, make a member with no streams. */
  readonly data: DataFolder | null;
  readonly thresholdMs: number;
  readonly database: Database | null;
  readonly quotaBytes: number | null;
}

export interface MemberFigures {
  readonly starts: number;
  readonly slowRequests: Figure;
  readonly applyWarnings: Figure;
  readonly slowFsyncs: Figure;
  /** etcd's sampler dropped lines, so the counts are lower bounds. */
  readonly wasSampled: boolean;
}

const DEFAULT_THRESHOLD_MS = 100;
/** Members with a log have keys from zero up, and those known only by their metrics from -1 down. */
const FIRST_FOLDER_KEY = -1000;

function latest<Item, Value>(items: readonly Item[], pick: (item: Item) => Value | null | undefined): Value | null {
  return items.map(pick).findLast((value) => value !== null && value !== undefined) ?? null;
}

function firstMsOf(stream: Stream): number {
  return (
    stream.runs.list.find((run) => run.first.atMs !== NO_TIME)?.first.atMs ?? stream.runs.list.at(-1)?.lastMs ?? NO_TIME
  );
}

function nameOf(stream: Stream): string | null {
  return latest(stream.runs.list, (run) => run.name);
}

function isSameById(a: Stream, b: Stream): boolean {
  return a.id === b.id && (a.clusterId === null || b.clusterId === null || a.clusterId === b.clusterId);
}

function isSameByName(a: Stream, b: Stream): boolean {
  const names = (stream: Stream): string[] => [nameOf(stream), stream.ref.origin].filter((name) => name !== null);
  return a.ref.host === b.ref.host && names(a).some((name) => names(b).includes(name));
}

function groupStreams(streams: readonly Stream[]): Stream[][] {
  const groups: Stream[][] = [];
  const join = (stream: Stream, group: Stream[] | undefined): unknown =>
    group ? group.push(stream) : groups.push([stream]);
  const logs = streams.filter((stream) => stream.runs.list.length > 0).sort((a, b) => firstMsOf(a) - firstMsOf(b));
  for (const stream of logs.filter(({ id }) => id !== null))
    join(
      stream,
      groups.find((group) => group.every((other) => isSameById(stream, other))),
    );
  for (const stream of logs.filter(({ id }) => id === null))
    join(
      stream,
      groups.findLast((group) => group.some((other) => isSameByName(stream, other))),
    );
  for (const group of groups) group.sort((a, b) => firstMsOf(a) - firstMsOf(b));
  return groups;
}

function groupOfEndpoint({ latest, ref }: Metrics, groups: readonly Stream[][]): Stream[] | undefined {
  const id = latest?.sample.id ?? null;
  const onHost = groups.filter((group) => group.some((stream) => stream.ref.host === ref.host));
  const byId = groups.findLast((group) => id !== null && group.some((stream) => stream.id === id));
  // A long-running member's log may never give its ID, and an endpoint that does not answer gives none either.
  const isOnly = onHost.length === 1 && (id === null || onHost[0]?.every((stream) => stream.id === null));
  return byId ?? (isOnly ? onHost[0] : undefined);
}

function raftOf(streams: readonly Stream[], id: string | null, metrics: Metrics | null): RaftView {
  const rafts = streams.map(({ raft }) => raft);
  const current = rafts.findLast(({ role, term }) => role !== "unknown" || term !== null);
  const configured = rafts.findLast(({ voters }) => voters.length > 0);
  const learners = configured?.learners ?? [];
  const logged =
    current?.role === "follower" && id !== null && learners.includes(id) ? "learner" : (current?.role ?? "unknown");
  const measured = logged === "unknown" && metrics?.problem === null ? (metrics.latest?.sample.role ?? null) : null;
  const role = measured ?? logged;
  return {
    role,
    roleSinceMs: current?.roleSinceMs ?? null,
    roleIsFromMetrics: measured !== null,
    term: current?.term ?? null,
    leader: current?.leader ?? (role === "leader" ? id : null),
    voters: configured?.voters ?? [],
    learners,
  };
}

/** A member that restarts into a new pod folder has a series for each folder, and they are joined. */
function hostOf({ samples }: State, streams: readonly Stream[]): HostSeries | null {
  const all = [...new Set(streams.flatMap(({ ref }) => samples.host?.find((one) => one.ref.origin === ref.key) ?? []))];
  const last = all.at(-1);
  if (!last || all.length === 1) return last ?? null;
  return {
    ...last,
    latest: latest(all, (series) => series.latest),
    periods: all.flatMap(({ periods }) => periods),
    samples: all.flatMap((series) => series.samples),
    standings: all.flatMap(({ standings }) => standings),
  };
}

/** The log of the member whose data folder this is. */
function groupOfFolder(
  folder: DataFolder,
  all: readonly DataFolder[],
  groups: readonly Stream[][],
): Stream[] | undefined {
  const { ref, id, clusterId } = folder;
  if (folder.isBackup) return undefined;
  // The folder that a log names may by now be another member's.
  const isOrigin = (stream: Stream): boolean =>
    stream.ref.key === ref.origin && (id === null || (stream.id ?? id) === id);
  if (ref.origin !== null) return groups.findLast((group) => group.some(isOrigin));
  // Two copies of one member's folder stay apart, so that neither hides the other.
  const folders = all.filter(({ isBackup }) => !isBackup);
  if (folders.find((other) => other.id === id && other.clusterId === clusterId) !== folder) return undefined;
  const isSameId = (stream: Stream): boolean => stream.id === id && (stream.clusterId ?? clusterId) === clusterId;
  // A start that fails on damaged data may end before it logs its ID.
  const unnamed = groups.filter((group) => id === null || group.every((stream) => stream.id === null));
  const name = storedNameOf(folder);
  return (
    groups.findLast((group) => id !== null && group.some(isSameId)) ??
    unnamed.findLast((group) => name !== null && group.some((stream) => nameOf(stream) === name)) ??
    (groups.length === 1 && folders.length === 1 && (name === null || !groups[0]?.some(nameOf))
      ? unnamed[0]
      : undefined)
  );
}

/** What was measured or read of a member, beside its log. */
type Probed = Pick<Member, "metrics" | "host" | "data">;

function databaseOf(streams: readonly Stream[], { metrics, host, data }: Probed): Database | null {
  const [scrape, file] = [metrics?.latest, host?.latest];
  const sizeBytes = scrape?.sample.databaseBytes;
  if (scrape && sizeBytes) return { atMs: scrape.atMs, sizeBytes, inUseBytes: scrape.sample.databaseInUseBytes };
  if (file?.sample.databaseBytes) return { atMs: file.atMs, sizeBytes: file.sample.databaseBytes, inUseBytes: null };
  if (data?.header) {
    const { atMs, sizeBytes } = data.header;
    return { atMs, sizeBytes, inUseBytes: data.contents?.sizeBytes === sizeBytes ? data.contents.inUseBytes : null };
  }
  return latest(streams, (stream) => stream.database);
}

function memberOf(streams: readonly Stream[], probed: Probed, key: number): Member {
  const { metrics, host, data } = probed;
  const runs = streams.flatMap((stream) => stream.runs.list);
  const id = metrics?.latest?.sample.id ?? latest(streams, (stream) => stream.id) ?? data?.id ?? null;
  const name = latest(runs, (run) => run.name) ?? (data && storedNameOf(data));

  const scrape = metrics?.latest;
  const quotaBytes =
    scrape?.sample.quotaBytes ?? latest(streams, (stream) => stream.quotaBytes) ?? host?.latest?.sample.quotaBytes;
  const [first] = streams;
  return {
    key: String(key),
    id,
    clusterId: latest(streams, (stream) => stream.clusterId) ?? data?.clusterId ?? null,
    name,
    label: name ?? (first ?? metrics ?? data)?.ref.label ?? "",
    version: latest(runs, (run) => run.version) ?? scrape?.sample.version ?? null,
    streams,
    runs,
    firstMs: streams.map(firstMsOf).find((ms) => ms !== NO_TIME) ?? NO_TIME,
    lastMs: Math.max(NO_TIME, ...streams.map((stream) => stream.runs.list.at(-1)?.lastMs ?? NO_TIME)),
    raft: raftOf(streams, id, metrics),
    metrics,
    host,
    data,
    thresholdMs: latest(streams, (stream) => stream.slowness.thresholdMs) ?? DEFAULT_THRESHOLD_MS,
    database: databaseOf(streams, probed),
    // A quota below zero turns it off.
    quotaBytes: quotaBytes && quotaBytes > 0 ? quotaBytes : null,
  };
}

/** Sorted by what the logs say, so that the order of the inputs and their names do not matter. */
export function membersOf(state: State): Member[] {
  const groups = groupStreams(state.streams);
  const endpoints = state.samples.metrics ?? [];
  const folders = state.samples.data;
  const owners = folders.map((folder) => groupOfFolder(folder, folders, groups));
  const members = [
    ...groups.map((streams) =>
      memberOf(
        streams,
        {
          metrics: endpoints.findLast((metrics) => groupOfEndpoint(metrics, groups) === streams) ?? null,
          host: hostOf(state, streams),
          data: folders.findLast((_, index) => owners[index] === streams) ?? null,
        },
        Math.min(...streams.map((stream) => state.streams.indexOf(stream))),
      ),
    ),
    ...endpoints.flatMap((metrics, index) =>
      metrics.latest && !groupOfEndpoint(metrics, groups)
        ? memberOf([], { metrics, host: null, data: null }, -1 - index)
        : [],
    ),
    ...folders.flatMap((data, index) =>
      owners[index] || data.ref.origin !== null
        ? []
        : memberOf([], { metrics: null, host: null, data }, FIRST_FOLDER_KEY - index),
    ),
  ];
  const rank = ({ name, id, clusterId }: Member): string => `${name ?? "~"} ${id ?? "~"} ${clusterId}`;
  members.sort((a, b) => (rank(a) === rank(b) ? a.firstMs - b.firstMs : rank(a) < rank(b) ? -1 : 1));
  return members.map((member, index) => {
    const twins = members.filter(({ label }) => label === member.label);
    if (twins.length === 1) return member;
    const tag = [member.id, member.clusterId].find(
      (id) => id !== null && twins.filter((twin) => twin.id === id || twin.clusterId === id).length === 1,
    );
    return { ...member, label: `${member.label}#${tag ? shortId(tag).slice(0, 4) : index + 1}` };
  });
}

export function figuresOf(member: Member): MemberFigures {
  const none = (): Figure => ({ count: 0, maxMs: 0 });
  const figures = { starts: 0, slowRequests: none(), applyWarnings: none(), slowFsyncs: none(), wasSampled: false };
  for (const { runs, slowness } of member.streams) {
    figures.starts += runs.starts;
    figures.wasSampled ||= slowness.sampledAtMs.length > 0;
    addToFigure(figures.slowRequests, slowness.requests.maxMs, slowness.requests.count);
    for (const request of slowness.join.open) addToFigure(figures.slowRequests, request.durationMs);
    addToFigure(figures.applyWarnings, slowness.applyWarnings.maxMs, slowness.applyWarnings.count);
    addToFigure(figures.slowFsyncs, slowness.fsyncs.maxMs, slowness.fsyncs.count);
  }
  return figures;
}

export function leaderTermsOf(members: readonly Member[]): LeaderTerm[] {
  return members.flatMap(({ streams }) => streams.flatMap(({ raft }) => raft.leaderTerms));
}

export function lastLineMs(members: readonly Member[]): number {
  return Math.max(NO_TIME, ...members.map(({ lastMs }) => lastMs));
}

/** The latest time that the state knows of: a tick's while following, else the last line's. */
export function nowOf(state: State, members: readonly Member[]): number {
  const nowMs = Math.max(state.tickMs, state.samples.clockMs || lastLineMs(members));
  return Math.min(nowMs, state.range.untilMs ?? nowMs);
}

/** Members by cluster. One whose log never gives the cluster's ID joins the cluster that knows it, or the only one. */
export function clustersOf(members: readonly Member[]): Member[][] {
  const ids = [...new Set(members.map(({ clusterId }) => clusterId).filter((id) => id !== null))];
  const knows = (other: Member, id: string | null): boolean =>
    id !== null && [...other.raft.voters, ...other.raft.learners].includes(id);
  const clusterOf = (member: Member): string =>
    // A backup is of some other time, and says nothing of the members whose logs are read.
    (member.data?.isBackup ? `backup ${member.key}` : null) ??
    member.clusterId ??
    members.find((other) => other.clusterId !== null && knows(other, member.id))?.clusterId ??
    (ids.length === 1 ? ids[0] : "") ??
    "";
  return [...new Set(members.map(clusterOf))].map((id) => members.filter((member) => clusterOf(member) === id));
}

/** Those that its log shows, and those that only the probes measured. */
export function slowPeriodsOf({ streams, metrics, host }: Member): SlowPeriod[] {
  return [
    ...streams.flatMap(({ slowness }) => currentPeriods(slowness)),
    ...(metrics?.periods ?? []),
    ...(host?.periods ?? []),
  ];
}
