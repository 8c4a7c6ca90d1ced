import { sumBy } from "es-toolkit";
import { InputError, PermissionError } from "../../sources/errors.ts";
import { sleep } from "../../sources/sleep.ts";
import { SECOND_MS } from "../../text/format.ts";
import type { Reply } from "../types.ts";
import { readDatabaseHeader, WalkOvertakenError, walkDatabase } from "./database/walk.ts";
import { type DataFiles, pacedFiles } from "./files.ts";
import { type FolderPaths, inspectBackup, inspectFolder } from "./inspect.ts";
import type { DataReading, WriteShare } from "./reading.ts";
import { WalTail } from "./wal/tail.ts";

export { backgroundFiles } from "./files.ts";

/** With no writes, and for the database's header, a reply this often shows that the folder is still being read. */
const IDLE_REPLY_MS = 10 * SECOND_MS;
const PROGRESS_EVERY_MS = SECOND_MS;
/** Each idle node renews its lease every 10 s, so a cluster of 200 stays below both. */
const CALM_PER_SECOND = { writes: 30, bytes: 100_000 };

class InterruptedError extends Error {}

function problemOf(error: unknown): Reply {
  if (error instanceof PermissionError) return { problem: "reading it needs root" };
  if (error instanceof InputError) return { problem: error.message };
  throw error;
}

function areFew(shares: readonly WriteShare[], intervalMs: number): boolean {
  const isFew = (name: "writes" | "bytes"): boolean =>
    sumBy(shares, (share) => share[name]) < (CALM_PER_SECOND[name] * intervalMs) / SECOND_MS;
  return shares.length > 0 && isFew("writes") && isFew("bytes");
}

/** Reads one member's data folder beside its etcd, and reports counts and names. */
export class FolderFollower {
  /** The last look found writes, and few of them. None at all may mean that etcd has stalled or ended. */
  isCalm = false;
  private readonly tail = new WalTail();
  private lookedAt: number | null = null;
  private repliedAt = Number.NEGATIVE_INFINITY;
  private headerAt = Number.NEGATIVE_INFINITY;
  private headerChanges = 0;

  constructor(
    private readonly files: DataFiles,
    private readonly emit: (reply: Reply) => void,
    private readonly signal: AbortSignal,
  ) {}

  /** Forgets its place in the WAL, so that what is written until the next look is not counted as that look's. */
  leave(): void {
    this.lookedAt = null;
  }

  /** Reports what has been added to the WAL since the last look. Returns false if it cannot be read. */
  async look(paths: FolderPaths, hostMs: number): Promise<boolean> {
    this.isCalm = false;
    try {
      const now = performance.now();
      const intervalMs = Math.round(now - (this.lookedAt ?? now));
      const shares = this.lookedAt === null ? null : await this.tail.look(this.files, paths.wal, intervalMs);
      const isFound =
        shares !== null ||
        (await this.tail.start(
          this.paced(() => false),
          paths.wal,
          hostMs,
        ));
      this.lookedAt = !isFound ? null : shares ? now : performance.now();
      if (!isFound && paths.root && !(await this.files.list(paths.root))?.length) return false;
      if (!isFound) throw new InputError(`${paths.path} has no WAL`);
      this.isCalm = shares !== null && areFew(shares, intervalMs);
      const header = await this.header(paths, now);
      if (shares?.length === 0 && !header && now - this.repliedAt < IDLE_REPLY_MS) return true;
      this.repliedAt = shares ? now : Number.NEGATIVE_INFINITY;
      const { id, clusterId, position } = this.tail.log;
      this.reply({
        path: paths.path,
        id,
        clusterId,
        header,
        wal: position,
        writes: shares ? { intervalMs, shares } : undefined,
      });
      return true;
    } catch (error) {
      this.lookedAt = null;
      if (!(error instanceof InterruptedError)) this.emit(problemOf(error));
      return false;
    }
  }

  /**
   * Walks the database, or with `checksAll` reads the whole folder for damage. It gives up, and returns false, as soon
   * as `isStalling` says that etcd's disk is slow.
   */
  async walk(paths: FolderPaths, checksAll: boolean, isStalling: () => boolean): Promise<boolean> {
    const { path } = paths;
    if (this.files.host !== null) {
      this.reply({ path, walk: "not-over-ssh" });
      return true;
    }
    let shownAt = performance.now();
    const progress = (share: number): void => {
      if (performance.now() - shownAt < PROGRESS_EVERY_MS) return;
      shownAt = performance.now();
      this.reply({ path, walk: Math.min(1, share) });
    };
    try {
      if (isStalling()) throw new InterruptedError();
      this.reply({ path, walk: 0 });
      const files = this.paced(isStalling);
      if (checksAll) this.reply(await inspectFolder(files, paths, progress));
      else {
        const { header, contents, fault } = (await walkDatabase(files, `${paths.snap}/db`, progress)) ?? {};
        const damage = fault && [{ file: "member/snap/db", ...fault, stopsEtcd: true }];
        this.reply({
          path,
          isRunning: true,
          header,
          contents,
          damage,
          walk: contents || damage ? undefined : "failed",
        });
      }
    } catch (error) {
      const isHeld = error instanceof InterruptedError;
      this.reply({ path, walk: isHeld ? "held-for-stall" : "failed" });
      if (isHeld) return false;
      if (!(error instanceof WalkOvertakenError)) this.emit(problemOf(error));
    }
    return true;
  }

  async readBackup(path: string): Promise<void> {
    this.reply({ path, isBackup: true, walk: 0 });
    await inspectBackup(this.files, path).then(
      (reading) => this.reply(reading),
      (error: unknown) => this.emit(problemOf(error)),
    );
  }

  /** It must be read within one transaction, for which a link to another host is too slow. */
  private async header({ snap }: FolderPaths, now: number): Promise<DataReading["header"]> {
    const { headerChanges } = this.tail.log;
    const hasChanged = headerChanges !== this.headerChanges;
    if (this.files.host !== null || (!hasChanged && now - this.headerAt < IDLE_REPLY_MS)) return undefined;
    this.headerChanges = headerChanges;
    // An alarm reaches the database a moment after the WAL, so the next look reads it once more.
    this.headerAt = hasChanged ? Number.NEGATIVE_INFINITY : now;
    return (await readDatabaseHeader(this.files, `${snap}/db`)) ?? undefined;
  }

  private paced(givesUp: () => boolean): DataFiles {
    return pacedFiles(this.files, async (ms) => {
      await sleep(ms, this.signal);
      if (this.signal.aborted || givesUp()) throw new InterruptedError();
    });
  }

  private reply(reading: DataReading): void {
    this.emit({ text: JSON.stringify(reading) });
  }
}
