import { open, stat } from "node:fs/promises";
import type { GapEvent, ParseEvent } from "../../parse/events.ts";
import type { REPLY_IDS, ReplyEvent } from "../../probes/index.ts";
import { errorCode, errorMessage, InputError } from "../../sources/errors.ts";
import type { StreamRef } from "../../sources/source.ts";
import { formatBytes, MINUTE_MS, SECOND_MS } from "../../text/format.ts";
import { redact } from "../../text/redact.ts";
import type { Recording } from "./builder.ts";
import { EntryWriter, gapEntry } from "./entries.ts";
import { RollingFolder } from "./folder.ts";
import { type Entry, MAX_STORED_BYTES, MAX_UNPACKED_BYTES } from "./format.ts";
import { type Output, RecordingFile } from "./recording-file.ts";
import { Continuity } from "./rolling.ts";

/** While nothing else is written, the time still is, so that a recording shows how long all was quiet. */
const IDLE_CLOCK_MS = 5 * SECOND_MS;
/** In a folder, a file that could not be written is followed by another try after this. */
const RETRY_MS = MINUTE_MS;

/** A file that is still being created. Its failure shows at the first write. */
function whenOpen(opening: Promise<Output>): Output {
  opening.catch(() => {});
  return {
    writeFile: async (data) => (await opening).writeFile(data),
    stat: async () => (await opening).stat(),
    close: async () => (await opening).close(),
  };
}

/** Writes a recording. Nothing that goes wrong with it reaches the watch, except as a notice. */
export class Recorder {
  private file: RecordingFile;
  private writer = new EntryWriter((entry) => this.add(entry));
  private readonly continuity: Continuity | null;
  private readonly checkedFolders = new Set<string>();
  private isOnEtcdsDisk = false;
  private isDirty = false;
  private isInHistory = true;
  private clockMs = 0;
  private openedAt = performance.now();
  /** When the latest file that failed was last written to. */
  private failedMs: number | null = null;

  /** With `folder`, `output` is its next file, and `earlier` is the file before that. */
  constructor(
    private readonly name: string,
    private output: Output,
    private readonly maxBytes = MAX_STORED_BYTES,
    private readonly folder: RollingFolder | null = null,
    earlier: Recording | null = null,
  ) {
    this.file = new RecordingFile(output, maxBytes);
    this.continuity = folder && new Continuity(earlier, (event, stream) => this.writer.write(event, stream));
    if (earlier) this.add({ type: "continues", atMs: earlier.endMs });
  }

  /** A path that ends in a slash, or names a folder, gets a rolling set of files. Only their owner may read them. */
  static async create(path: string, maxBytes = MAX_STORED_BYTES): Promise<Recorder> {
    try {
      if (!path.endsWith("/") && !(await stat(path).catch(() => null))?.isDirectory())
        return new Recorder(path, await open(path, "wx", 0o600), maxBytes);
      const folder = new RollingFolder(path, maxBytes);
      const earlier = await folder.newest();
      return new Recorder(path, await folder.createNext(), maxBytes, folder, earlier);
    } catch (error) {
      const why = {
        EEXIST: "it exists, and is never overwritten; choose another name",
        ENOENT: "its folder does not exist",
      };
      throw new InputError(
        `cannot record to ${path}: ${why[errorCode(error) as keyof typeof why] ?? errorMessage(error)}`,
      );
    }
  }

  /** Why the recording lacks the end of the watch, if it does. */
  get stopNotice(): string | null {
    const { failure } = this.file;
    const next = this.folder ? "It is tried again every minute." : "What it holds can be opened.";
    return failure && `The recording ${this.name} has stopped, as ${failure}. ${next}`;
  }

  /** For the user. */
  get notices(): string[] {
    const sharesDisk = `The recording ${this.name} is on etcd's own disk, and takes up to ${formatBytes(this.maxBytes)} of it.`;
    return [...(this.isOnEtcdsDisk ? [sharesDisk] : []), ...(this.stopNotice ? [this.stopNotice] : [])];
  }

  /** `fileStream` is the stream of the file that the event was parsed from. */
  parsed(event: ParseEvent, fileStream: StreamRef): void {
    if (this.continuity) {
      this.continuity.take(event, fileStream);
      // A long history is read between two flushes.
      if (event.type === "input") this.rollIfFull(this.clockMs);
    } else if (!this.file.failure) this.writer.write(event, fileStream);
  }

  reply({ probe, stream, atMs, steadyMs, reply }: ReplyEvent<(typeof REPLY_IDS)[number]>): void {
    // The pause must come before the first scrape, which is otherwise compared with the last of the earlier watch.
    if (probe === "metrics") this.continuity?.noteStart(atMs);
    const masked = "problem" in reply ? { ...reply, problem: redact(reply.problem) } : reply;
    // The steady clock starts afresh with each process, and a folder's must not go back.
    const originMs = this.folder ? Math.round(performance.timeOrigin) : 0;
    this.add({ type: "reply", probe, stream, atMs, steadyMs: originMs + steadyMs, reply: masked });
  }

  /** Keeps a source that could not be read from passing for a quiet one. */
  gap(event: GapEvent): void {
    if (this.continuity) this.continuity.take(event);
    else this.add(gapEntry(event));
  }

  /** `isInHistory`: the lines that are being read are from before the watch began. */
  flush(atMs: number, isInHistory = false): void {
    this.isInHistory = isInHistory;
    this.continuity?.noteStart(atMs);
    if (this.file.failure) this.failedMs ??= this.clockMs;
    else if (performance.now() - this.openedAt > RETRY_MS / 2) this.failedMs = null;
    this.rollIfFull(atMs);
    if (!this.isDirty && Math.abs(atMs - this.clockMs) < IDLE_CLOCK_MS) return;
    this.add({ type: "clock", atMs });
    this.clockMs = atMs;
    this.isDirty = false;
    this.file.flush();
  }

  /** `dataFolder` is that of an etcd on this host. */
  async warnIfOn(dataFolder: string): Promise<void> {
    if (this.checkedFolders.has(dataFolder)) return;
    this.checkedFolders.add(dataFolder);
    const [own, etcd] = await Promise.all([this.output.stat(), stat(dataFolder)]).catch(() => []);
    this.isOnEtcdsDisk ||= own !== undefined && own.dev === etcd?.dev;
  }

  async close(atMs: number): Promise<void> {
    this.continuity?.noteStart(atMs);
    this.add({ type: "clock", atMs });
    await this.file.close();
  }

  private rollIfFull(clockMs: number): void {
    const { folder, file, failedMs } = this;
    if (!folder) return;
    const isFull = file.storedBytes >= folder.fileBytes || file.unpackedBytes >= MAX_UNPACKED_BYTES / 4;
    if (file.failure ? performance.now() - this.openedAt < RETRY_MS : !isFull) return;
    const atMs = this.isInHistory ? (this.continuity?.latestMs ?? 0) : clockMs;
    if (clockMs) this.add({ type: "clock", atMs: clockMs });
    this.output = whenOpen(file.close().then(() => folder.createNext()));
    this.file = new RecordingFile(this.output, this.maxBytes);
    this.writer = new EntryWriter((entry) => this.add(entry));
    this.openedAt = performance.now();
    this.add({ type: "continues", atMs });
    if (clockMs) this.add({ type: "clock", atMs: clockMs });
    this.continuity?.beginFile();
    if (!file.failure || failedMs === null) return;
    const message = `The recording could not be written, as ${file.failure}.`;
    const gap = { source: this.name, host: null, streamKey: null, why: "lines-dropped", message } as const;
    this.add({ type: "gap", ...gap, fromMs: failedMs, toMs: Math.max(failedMs, clockMs) });
  }

  private add(entry: Entry): void {
    this.isDirty = true;
    this.file.add(entry);
  }
}
