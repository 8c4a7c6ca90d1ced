import { dirname } from "node:path/posix";
import { setTimeout as delay } from "node:timers/promises";
import { sortBy } from "es-toolkit";
import { listInBrief, listInWords } from "../../text/format.ts";
import { DisconnectedError, type InputError, PermissionError } from "../errors.ts";
import { FileList } from "../locate/file-list.ts";
import { type FoundFile, type Locator, requireFiles } from "../locate/locate.ts";
import { logName } from "../locate/log-names.ts";
import { sleep } from "../sleep.ts";
import type { KnownClock, Receiver, Source, SourceStatus } from "../source.ts";
import type { FileSystem } from "./file-system.ts";
import { Tailer } from "./tailer.ts";
import { WriteRate } from "./write-rate.ts";

/** kubelet starts a static pod within seconds, once its image is there. */
const LATE_AFTER_MS = 30_000;
/** In a burst, lines are read in batches this far apart. */
const MIN_REST_MS = 40;
/** In a flood the watcher, which does work for every write, is off, and the timer alone reads this often. */
const FLOOD_REST_MS = 100;
const MAX_RELISTINGS = 16;
/** Other programs' lines only add to an incident that etcd's have opened, so they are looked for less often. */
const OTHERS_REST_FACTOR = 3;
/** A healthy etcd logs nothing for minutes, and a log that has been still this long is looked at less often. */
const QUIET_AFTER_MS = 15_000;
/** Where a waker tells of each write at once, the timer has only new folders to find. */
const QUIET_REST_FACTOR = { withWaker: 4, alone: 2 };

/** False if the files would not hold still. */
async function catchUp(tailer: Tailer, list: () => Promise<readonly FoundFile[]>): Promise<boolean> {
  for (let tries = 0; tries < MAX_RELISTINGS; tries++) {
    const found = await list();
    // A listing taken during a rotation may hold the new file and miss the one before it, so two must agree.
    if (tailer.isListedAgain(found) && (await tailer.read(found))) return true;
  }
  return false;
}

/** Log files on one host, found by locators and read by the tailer. */
export class FileSource implements Source {
  readonly name: string;
  readonly host: string | null;
  private readonly fileList: FileList;
  private found: readonly FoundFile[] = [];
  private now: KnownClock | undefined;
  /** When etcd's log last grew, or could not be followed. */
  private activeAt = 0;

  /** `explain` words an error for the user, with the fix. */
  constructor(
    private readonly files: FileSystem,
    locators: readonly Locator[],
    private readonly explain: (error: InputError) => string,
    private readonly lateAfterMs = LATE_AFTER_MS,
  ) {
    this.host = files.host;
    this.fileList = new FileList(files, locators);
    this.name = listInBrief(locators.map(({ name }) => name));
  }

  async check(): Promise<void> {
    for (const { entry, onlyContinues } of await this.fileList.etcdLogs()) {
      const file = onlyContinues ? null : await this.files.open(entry);
      await file?.read(Buffer.alloc(1), 0, entry.path);
      await file?.close();
    }
  }

  async readOnce(receiver: Receiver): Promise<void> {
    await requireFiles(this.fileList.locators);
    if (this.files.host !== null) await this.noteNow();
    const [tailer, others] = [new Tailer(this.files, receiver, () => {}), new Tailer(this.files, receiver, () => {})];
    try {
      if (!(await catchUp(tailer, this.etcdLogs))) await tailer.read(this.found);
      // The tailer waits for a file's first byte, which will not come now.
      for (const { entry, log } of this.found) if (log.named && entry.sizeBytes === 0) receiver.open(log).end();
      await tailer.close();
      await this.readOthers(others, receiver);
    } finally {
      await tailer.close();
      await others.close();
    }
  }

  async follow(receiver: Receiver, signal: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    let isCatchingUp = true;
    let doneBytes = 0;
    const flood = new WriteRate();
    const failed = new AbortController();
    let others: Promise<unknown> | undefined;
    const tailer = new Tailer(this.files, receiver, (bytes) => {
      signal.throwIfAborted();
      doneBytes += bytes;
      if (bytes > 0) this.activeAt = performance.now();
      if (!isCatchingUp) return;
      const totalBytes = this.found.reduce((sum, file) => sum + (file.onlyContinues ? 0 : file.entry.sizeBytes), 0);
      receiver.status({ state: "loading", doneBytes, totalBytes });
    });
    let alarm = new AbortController();
    const wake = (): void => alarm.abort();
    const waker = this.files.waker?.(wake);
    signal.addEventListener("abort", wake);
    try {
      await this.noteNow();
      while (!signal.aborted) {
        failed.signal.throwIfAborted();
        alarm = new AbortController();
        const problem = await catchUp(tailer, this.etcdLogs).then(
          () => null,
          (error: unknown) => this.problem(error),
        );
        tailer.rest(isCatchingUp);
        isCatchingUp = problem?.state === "disconnected";
        const status = problem ?? this.status(performance.now() - startedAt);
        if (status.state !== "following") this.activeAt = performance.now();
        receiver.status(status);
        others ??= this.followOthers(receiver, AbortSignal.any([signal, failed.signal])).catch((error) =>
          failed.abort(error),
        );
        if (waker && flood.isHigh(doneBytes)) {
          await waker.watch([], () => false);
          await delay(FLOOD_REST_MS);
          continue;
        }
        const streams = new Set(this.found.map(({ name }) => name.stream));
        await waker?.watch([...new Set(this.found.map(({ entry }) => dirname(entry.path)))], (path) =>
          streams.has(logName(path).stream),
        );
        await delay(MIN_REST_MS);
        await sleep(this.restMs(), alarm.signal);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      failed.abort();
      await others;
      await waker?.close();
      await tailer.close();
    }
  }

  private restMs(): number {
    const { pollMs, waker } = this.files;
    const isQuiet = performance.now() - this.activeAt > QUIET_AFTER_MS;
    return pollMs * (isQuiet ? QUIET_REST_FACTOR[waker ? "withWaker" : "alone"] : 1);
  }

  private readonly etcdLogs = async (): Promise<readonly FoundFile[]> => {
    const found = await this.fileList.etcdLogs();
    const clock = this.now;
    this.found = clock ? found.map((file) => ({ ...file, log: { clock, ...file.log } })) : found;
    return this.found;
  };

  /** A log that is being written now is of this year, which syslog does not say. */
  private async noteNow(): Promise<void> {
    const zoneOffsetMs = await this.files.zoneOffsetMs?.().catch(() => 0);
    this.now = { atMs: Date.now(), zoneOffsetMs: zoneOffsetMs ?? 0, isNow: true };
  }

  /** A log beside etcd's that may not be read is noted, and stops nothing. */
  private async readOthers(tailer: Tailer, receiver: Receiver): Promise<void> {
    try {
      await catchUp(tailer, async () => sortBy(await this.fileList.otherLogs(), [({ entry }) => entry.place ?? 0]));
    } catch (error) {
      if (!(error instanceof PermissionError)) throw error;
      const stream = { key: this.name, label: this.name, origin: null, host: this.files.host };
      receiver.open({ name: this.name, stream, named: false, notes: [`${error.message}, so it was not read.`] }).end();
    }
  }

  /** Runs beside the reading of etcd's logs, which are far smaller and must not wait. */
  private async followOthers(receiver: Receiver, signal: AbortSignal): Promise<void> {
    const tailer = new Tailer(this.files, receiver, () => signal.throwIfAborted());
    const look = async (): Promise<void> => {
      await this.readOthers(tailer, receiver).catch((error: unknown) => this.problem(error));
      tailer.rest(false);
    };
    try {
      const history = look();
      receiver.readingOthers?.(history.catch(() => {}));
      await history;
      while (!signal.aborted) {
        await sleep(this.restMs() * OTHERS_REST_FACTOR, signal);
        if (!signal.aborted) await look();
      }
    } finally {
      await tailer.close();
    }
  }

  private problem(error: unknown): SourceStatus {
    if (error instanceof DisconnectedError)
      return { state: "disconnected", message: error.message, silentMs: error.silentMs };
    if (error instanceof PermissionError) return { state: "unreadable", message: this.explain(error) };
    throw error;
  }

  private status(elapsedMs: number): SourceStatus {
    const asked = this.found.filter((file) => !file.onlyContinues);
    const streams = new Set(asked.map(({ name }) => name.origin ?? name.stream));
    const newest = asked.reduce<FoundFile | undefined>(
      (best, file) =>
        best && best.name.stream !== file.name.stream && best.entry.modified > file.entry.modified ? best : file,
      undefined,
    );
    if (newest) return { state: "following", file: streams.size === 1 ? newest.log.name : this.name };
    const { locators } = this.fileList;
    const hints = elapsedMs < this.lateAfterMs ? [] : locators.flatMap(({ lateHints }) => lateHints);
    return { state: "waiting", message: `waiting for ${listInWords(locators.map(({ missing }) => missing))}`, hints };
  }
}
