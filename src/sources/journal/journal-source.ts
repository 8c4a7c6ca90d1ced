import { SECOND_MS } from "../../text/format.ts";
import { DisconnectedError, InputError, PermissionError } from "../errors.ts";
import { sleep } from "../sleep.ts";
import type { ByteSink, LogFile, Receiver, Source, SourceStatus } from "../source.ts";
import { isForbidden, lastEntryOf, NOT_INSTALLED, type Outcome, type Runner, runJournalctl } from "./journalctl.ts";

/** About as much as kubelet keeps of a pod's log. A k3s journal can hold gigabytes. */
const HISTORY_ENTRIES = 100_000;
/** Each poll starts a journalctl, which opens every journal file. */
const POLL_MS = 1500;
const NEWLINE = 10;

/** One systemd unit's journal. Each read goes on from the cursor of the last whole entry, so none is lost or read twice. */
export class JournalSource implements Source {
  readonly name: string;
  readonly host: string | null;
  private cursor: string | null = null;
  private entries = 0;

  /** `sinceMs`: read from there on, however many entries that is. `explain` words an error for the user. */
  constructor(
    private readonly runner: Runner,
    private readonly unit: string,
    private readonly sinceMs: number | null,
    private readonly explain: (error: InputError) => string,
  ) {
    this.host = runner.host;
    this.name = `${runner.host ? `${runner.host}:` : ""}journal of ${unit}`;
  }

  async check(): Promise<void> {
    try {
      const outcome = await lastEntryOf(this.runner, this.unit);
      if (!outcome.text.startsWith("{")) this.refuse(outcome);
    } catch (error) {
      if (!(error instanceof DisconnectedError)) throw error;
    }
  }

  async readOnce(receiver: Receiver): Promise<void> {
    const sink = this.open(receiver);
    await this.catchUp(sink, () => {});
    this.noteIfShortened(receiver);
    if (this.cursor === null)
      throw new InputError(`the ${this.name} has no entries; systemctl list-units --all shows the units' names`);
    sink.end();
  }

  async follow(receiver: Receiver, signal: AbortSignal): Promise<void> {
    const sink = this.open(receiver);
    const following = (): void => {
      sink.rest(true);
      const message = `waiting for entries in the ${this.name}`;
      receiver.status(this.cursor ? { state: "following", file: this.name } : { state: "waiting", message, hints: [] });
    };
    let doneBytes = 0;
    let [isCatchingUp, hasHistory] = [true, false];
    const loading = (bytes: number): void => {
      doneBytes += bytes;
      if (isCatchingUp) receiver.status({ state: "loading", doneBytes, totalBytes: null });
    };
    while (!signal.aborted) {
      try {
        await this.catchUp(sink, loading, signal);
        if (!hasHistory) this.noteIfShortened(receiver);
        [isCatchingUp, hasHistory] = [false, true];
        following();
        if (this.runner.canFollow) await this.read(sink, ["--follow"], following, signal);
      } catch (error) {
        isCatchingUp = true;
        if (!signal.aborted) receiver.status(this.problem(error));
      }
      await sleep(POLL_MS, signal);
    }
    sink.end();
  }

  private noteIfShortened(receiver: Receiver): void {
    if (this.sinceMs !== null || this.entries < HISTORY_ENTRIES) return;
    const notes = [`Only the last 100,000 entries of the ${this.name} were read; --since reaches further back.`];
    this.open(receiver, { named: false, notes }).end();
  }

  private open(receiver: Receiver, details: Pick<LogFile, "named" | "notes"> = { named: true }): ByteSink {
    const { host } = this.runner;
    const unit = this.unit.replace(/\.service$/, "");
    // The key ends as the unit's lines do in a saved journal, by which the advice knows the deployment.
    const stream = { key: `${host ?? ""}:journal of ${unit}`, label: host ?? unit, origin: null, host };
    return receiver.open({ name: this.name, stream, ...details });
  }

  private async catchUp(sink: ByteSink, onRead: (bytes: number) => void, signal?: AbortSignal): Promise<void> {
    for (let wasCut = true; wasCut && !signal?.aborted; ) {
      const before = this.cursor;
      ({ wasCut } = await this.read(sink, [], onRead, signal));
      if (wasCut && this.cursor === before) throw new InputError(`the ${this.name} has an entry of over 4 MiB`);
    }
  }

  private async read(
    sink: ByteSink,
    args: string[],
    onRead: (bytes: number) => void,
    signal?: AbortSignal,
  ): Promise<Outcome> {
    const from = this.cursor
      ? ["--no-tail", `--after-cursor=${this.cursor}`]
      : this.sinceMs === null
        ? [`--lines=${HISTORY_ENTRIES}`]
        : ["--no-tail", `--since=@${Math.max(0, Math.floor(this.sinceMs / SECOND_MS))}`];
    let unfinished: Buffer = Buffer.alloc(0);
    const take = (chunk: Buffer): void => {
      const bytes = Buffer.concat([unfinished, chunk]);
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      unfinished = bytes.subarray(end);
      // A quote inside a message is escaped, so no message can pose as this field.
      const last = bytes.toString("latin1", end < 2 ? 0 : bytes.lastIndexOf(NEWLINE, end - 2) + 1, end);
      const cursor = /[{,]\s?"__CURSOR"\s?:\s?"([^"]+)"/.exec(last)?.[1];
      if (!cursor) return;
      this.cursor = cursor;
      for (let at = end - 1; at > 0; at = bytes.lastIndexOf(NEWLINE, at - 1)) this.entries++;
      sink.write(bytes.subarray(0, end));
      onRead(end);
    };
    const outcome = await runJournalctl(this.runner, this.unit, [...from, ...args], take, signal);
    const hasFailed = outcome.status !== 0 && !outcome.wasCut && args.length === 0;
    if (!signal?.aborted && (hasFailed || this.cursor === null)) this.refuse(outcome);
    return outcome;
  }

  /** Throws unless the journal is merely empty. */
  private refuse(outcome: Outcome): void {
    if (isForbidden(outcome)) throw new PermissionError(`the ${this.name}: permission denied`);
    if (outcome.status === NOT_INSTALLED)
      throw new InputError(`${this.runner.host ?? "this host"} has no journalctl; name etcd's log file instead`);
    const [complaint] = outcome.complaint.trim().split("\n");
    if (outcome.status !== 0) throw new InputError(`cannot read the ${this.name}: ${complaint || "journalctl failed"}`);
  }

  private problem(error: unknown): SourceStatus {
    if (error instanceof DisconnectedError)
      return { state: "disconnected", message: error.message, silentMs: error.silentMs };
    if (error instanceof InputError) return { state: "unreadable", message: this.explain(error) };
    throw error;
  }
}
