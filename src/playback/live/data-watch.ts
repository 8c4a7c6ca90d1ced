import { once } from "node:events";
import { basename } from "node:path";
import type { DataFiles } from "../../probes/data/files.ts";
import type { FolderFollower } from "../../probes/data/follower.ts";
import type { FolderPaths } from "../../probes/data/inspect.ts";
import type { Reply } from "../../probes/types.ts";
import { sleep } from "../../sources/sleep.ts";
import type { Source, StreamRef } from "../../sources/source.ts";
import { clustersOf, type Member, membersOf } from "../../store/selectors/members.ts";
import { MINUTE_MS, SECOND_MS } from "../../text/format.ts";
import { type FolderOfMember, folderOf, hasFailed, isStalling, needsWalk } from "./data-needs.ts";
import type { Watcher } from "./poller.ts";

/** Which data folders a watch may read. */
export interface DataPlan {
  /** This machine, or each `--ssh` host. The files are asked for when they are first needed. */
  readonly hosts: readonly { readonly host: string | null; files(): Promise<DataFiles> }[];
  /** These two were given as sources. */
  readonly folders: readonly FolderPaths[];
  readonly backups: readonly string[];
  /** False until the user asks, as over ssh, where the WAL would cross to this machine. */
  readonly isOn: boolean;
  /** The folder that a log names may be read, though no process was found to have it open. */
  readonly trustsLog: boolean;
  /** The database is walked at the start, without waiting for a reason. */
  readonly walksAtStart: boolean;
}

const LOOK_EVERY_MS = 2 * SECOND_MS;
/** A calm screen is drawn less often than this. */
const CALM_LOOK_EVERY_MS = 4 * SECOND_MS;
/** The least time between two walks that nobody asked for, and between two checks of a member that keeps failing. */
const WALK_REST_MS = 30 * SECOND_MS;
const CHECK_REST_MS = 5 * MINUTE_MS;
/** Opening the Data view walks the database again if the last walk is older than this. */
const FRESH_WALK_MS = MINUTE_MS;

/** One member's folder, and what has been done with it. */
interface Followed {
  readonly follower: FolderFollower;
  folder: FolderOfMember;
  isReadable: boolean;
  walking: Promise<void> | null;
  walkedAt: number;
  /** A walk that began before this has not answered the user's last wish. */
  answeredAt: number;
  checked: { readonly at: number; readonly pid: number | null } | null;
}

/** Follows one WAL of each cluster, and walks a database when the user asks, space runs short or its etcd has failed. */
export class DataWatch {
  isOn: boolean;
  private readonly followed = new Map<string, Followed>();
  private readonly tailed = new Set<Followed>();
  private wish: { readonly at: number; readonly maxAgeMs: number } | null;
  private waker = new AbortController();

  constructor(private readonly plan: DataPlan) {
    this.isOn = plan.isOn;
    this.wish = plan.walksAtStart ? { at: 0, maxAgeMs: 0 } : null;
  }

  /** A source with no lines for each folder and backup that was named, so that a watch of those alone stays open. */
  sources(): Source[] {
    return [...this.plan.folders.map(({ path }) => path), ...this.plan.backups].map((name) => ({
      name,
      check: async () => {},
      readOnce: async () => {},
      follow: async (receiver, signal) => {
        const isBackup = this.plan.backups.includes(name);
        receiver.status(isBackup ? { state: "ended" } : { state: "following", file: name });
        if (!signal.aborted) await once(signal, "abort");
      },
    }));
  }

  /** The user looks at the Data view. `insists`: they pressed the key that reads the folder now, over ssh too. */
  ask(insists: boolean): void {
    this.isOn ||= insists;
    this.wish = { at: performance.now(), maxAgeMs: insists ? 0 : FRESH_WALK_MS };
    this.waker.abort();
  }

  /** Resolves when `signal` aborts, even while a read hangs on etcd's disk. */
  async run(watcher: Watcher, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    signal.addEventListener("abort", () => this.waker.abort());
    const looking = async (): Promise<void> => {
      for (const path of this.plan.backups) {
        const stream = { key: path, label: basename(path), origin: null, host: null };
        await (await this.followerOf(stream, watcher, signal)).readBackup(path);
      }
      while (!signal.aborted) {
        if (this.isOn) await this.look(watcher, signal);
        await sleep(this.restMs(), this.waker.signal);
        if (this.waker.signal.aborted) this.waker = new AbortController();
      }
    };
    await Promise.race([looking(), once(signal, "abort")]);
  }

  private restMs(): number {
    // The first look comes as soon as the host's figures have shown the process.
    if (this.isOn && this.followed.size === 0) return LOOK_EVERY_MS / 4;
    const isCalm =
      this.wish === null && this.tailed.size > 0 && [...this.tailed].every(({ follower }) => follower.isCalm);
    return isCalm ? CALM_LOOK_EVERY_MS : LOOK_EVERY_MS;
  }

  private async look(watcher: Watcher, signal: AbortSignal): Promise<void> {
    const members = membersOf(watcher.state);
    const tailed: Followed[] = [];
    for (const paths of this.plan.folders) {
      const stream = { key: paths.path, label: paths.path, origin: null, host: null };
      const followed = await this.follow(stream, { ...paths, pid: null }, watcher, signal);
      const member = members.find(({ data }) => data?.ref.key === paths.path);
      tailed.push(followed);
      this.walkIfDue(followed, member, watcher, followed.checked === null);
    }
    for (const cluster of this.plan.hosts.length > 0 ? clustersOf(members) : []) {
      const running: [Member, Followed][] = [];
      for (const member of cluster) {
        const stream = member.streams.at(-1)?.ref;
        const folder = folderOf(member, this.plan.trustsLog);
        if (!stream || !folder) continue;
        const ref = { ...stream, key: stream.host ? `${stream.host}:${folder.path}` : folder.path, origin: stream.key };
        const followed = await this.follow(ref, folder, watcher, signal);
        const isDown = folder.pid === null && hasFailed(member);
        if (!isDown) running.push([member, followed]);
        if (this.needsCheck(followed, member, isDown)) this.walk(followed, member, watcher, true);
      }
      // Every member has every write, unless it is cut off.
      const rank = ([{ metrics }, followed]: [Member, Followed]): number =>
        8 * Number(followed.folder.pid !== null) +
        4 * Number(followed.isReadable) +
        2 * Number(metrics?.latest?.sample.hasLeader !== false) +
        Number(this.tailed.has(followed));
      const [member, followed] = running.sort((a, b) => rank(b) - rank(a))[0] ?? [];
      if (!followed) continue;
      tailed.push(followed);
      this.walkIfDue(followed, member, watcher, false);
    }
    for (const followed of this.tailed) if (!tailed.includes(followed)) followed.follower.leave();
    this.tailed.clear();
    for (const followed of tailed) {
      this.tailed.add(followed);
      followed.isReadable = await followed.follower.look(followed.folder, watcher.nowMs());
    }
  }

  private async follow(
    stream: StreamRef,
    folder: FolderOfMember,
    watcher: Watcher,
    signal: AbortSignal,
  ): Promise<Followed> {
    const key = `${stream.origin} ${stream.key}`;
    const known = this.followed.get(key);
    if (known) return Object.assign(known, { folder });
    const never = Number.NEGATIVE_INFINITY;
    const follower = await this.followerOf(stream, watcher, signal);
    const followed = {
      follower,
      folder,
      isReadable: true,
      walking: null,
      walkedAt: never,
      answeredAt: never,
      checked: null,
    };
    this.followed.set(key, followed);
    return followed;
  }

  private async followerOf(stream: StreamRef, watcher: Watcher, signal: AbortSignal): Promise<FolderFollower> {
    const { FolderFollower, backgroundFiles } = await import("../../probes/data/follower.ts");
    const files = (await this.plan.hosts.find(({ host }) => host === stream.host)?.files()) ?? backgroundFiles;
    const emit = (reply: Reply): void => {
      if (signal.aborted) return;
      watcher.emit({ type: "probe", probe: "data", stream, atMs: watcher.nowMs(), steadyMs: performance.now(), reply });
    };
    return new FolderFollower(files, emit, signal);
  }

  /** A member that has failed is checked for damage. Damage that was found is checked again, as it may have been mended. */
  private needsCheck({ checked, folder }: Followed, { data }: Member, isDown: boolean): boolean {
    const isDamaged = (data?.damage?.found.length ?? 0) > 0;
    if (!checked) return isDown;
    const restMs = performance.now() - checked.at;
    const hasRestarted = folder.pid !== null && folder.pid !== checked.pid;
    return isDamaged && hasRestarted ? restMs > WALK_REST_MS / 3 : (isDown || isDamaged) && restMs > CHECK_REST_MS;
  }

  private walkIfDue(followed: Followed, member: Member | undefined, watcher: Watcher, checksAll: boolean): void {
    const { wish } = this;
    const restMs = performance.now() - followed.walkedAt;
    const isWished = wish !== null && wish.at > followed.answeredAt && wish.at - followed.walkedAt >= wish.maxAgeMs;
    const isNeeded = member !== undefined && restMs > WALK_REST_MS && needsWalk(member, watcher.nowMs());
    if (checksAll || isWished || isNeeded) this.walk(followed, member, watcher, checksAll);
  }

  private walk(followed: Followed, member: Member | undefined, watcher: Watcher, checksAll: boolean): void {
    if (followed.walking) return;
    const stalls = (): boolean =>
      membersOf(watcher.state).some((now) => now.key === member?.key && isStalling(now, watcher.nowMs()));
    followed.walking = followed.follower.walk(followed.folder, checksAll, stalls).then((isDone) => {
      const at = performance.now();
      followed.walking = null;
      if (!isDone) return;
      Object.assign(followed, { walkedAt: at, answeredAt: at });
      if (checksAll) followed.checked = { at, pid: followed.folder.pid };
    });
  }
}
