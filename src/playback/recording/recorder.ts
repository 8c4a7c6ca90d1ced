import { open, stat } from "node:fs/promises";
import type { GapEvent, ParseEvent } from "../../parse/events.ts";
import type { REPLY_IDS, ReplyEvent } from "../../probes/index.ts";
import { errorCode, errorMessage, InputError } from "../../sources/errors.ts";
import type { StreamRef } from "../../sources/source.ts";
import { formatBytes, SECOND_MS } from "../../text/format.ts";
import { redact } from "../../text/redact.ts";
import { EntryWriter, gapEntry } from "./entries.ts";
import { type Entry, MAX_STORED_BYTES } from "./format.ts";
import { type Output, RecordingFile } from "./recording-file.ts";

/** While nothing else is written, the time still is, so that a recording shows how long all was quiet. */
const IDLE_CLOCK_MS = 5 * SECOND_MS;

/** Writes a recording. Nothing that goes wrong with it reaches the watch, except as a notice. */
export class Recorder {
  private readonly file: RecordingFile;
  private readonly writer = new EntryWriter((entry) => this.add(entry));
  private readonly checkedFolders = new Set<string>();
  private isOnEtcdsDisk = false;
  private isDirty = false;
  private clockMs = 0;

  constructor(
    private readonly name: string,
    private readonly output: Output,
    private readonly maxBytes = MAX_STORED_BYTES,
  ) {
    this.file = new RecordingFile(output, maxBytes);
  }

  /** Only its owner may read it: key names and addresses are not masked. */
  static async create(path: string): Promise<Recorder> {
    try {
      return new Recorder(path, await open(path, "wx", 0o600));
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
    return failure && `The recording ${this.name} has stopped, as ${failure}. What it holds can be opened.`;
  }

  /** For the user. */
  get notices(): string[] {
    const sharesDisk = `The recording ${this.name} is on etcd's own disk, and takes up to ${formatBytes(this.maxBytes)} of it.`;
    return [...(this.isOnEtcdsDisk ? [sharesDisk] : []), ...(this.stopNotice ? [this.stopNotice] : [])];
  }

  /** `fileStream` is the stream of the file that the event was parsed from. */
  parsed(event: ParseEvent, fileStream: StreamRef): void {
    if (!this.file.failure) this.writer.write(event, fileStream);
  }

  reply({ probe, stream, atMs, steadyMs, reply }: ReplyEvent<(typeof REPLY_IDS)[number]>): void {
    const masked = "problem" in reply ? { ...reply, problem: redact(reply.problem) } : reply;
    this.add({ type: "reply", probe, stream, atMs, steadyMs, reply: masked });
  }

  /** Keeps a source that could not be read from passing for a quiet one. */
  gap(event: GapEvent): void {
    this.add(gapEntry(event));
  }

  flush(atMs: number): void {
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
    this.add({ type: "clock", atMs });
    await this.file.close();
  }

  private add(entry: Entry): void {
    this.isDirty = true;
    this.file.add(entry);
  }
}
