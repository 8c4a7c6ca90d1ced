import type { OtherProgram } from "../text/kubernetes-components.ts";

/** A time at which a log was being written, and the zone of its host. */
export interface KnownClock {
  readonly atMs: number;
  readonly zoneOffsetMs: number;
  /** The time is the present, so no line is later. */
  readonly isNow: boolean;
  /** The log's lines on both sides of each later change of zone, and its last line. */
  readonly later?: readonly KnownClock[];
}

/** A run of lines from one writer: a pod folder, a file with its rotations, or one prefix within a file. */
export interface StreamRef {
  /** Unique among all inputs. */
  readonly key: string;
  /** What to call it until the log gives a member name. */
  readonly label: string;
  /** The node or pod that the path or prefix names. Streams that share it are one member's. */
  readonly origin: string | null;
  /** The `--ssh` host that it came from. */
  readonly host: string | null;
}

export interface LogFile {
  /** The name quoted in evidence. */
  readonly name: string;
  readonly stream: StreamRef;
  /** Named by the user, rather than found in a folder, so unusable content is an error. */
  readonly named: boolean;
  /** Set if it is the log of a program beside etcd. */
  readonly program?: OtherProgram;
  /** This many bytes at its start repeat another file of the stream. */
  readonly skipBytes?: number;
  /** Completes the times that have no year or zone. */
  readonly clock?: KnownClock;
  /** For a syslog with no year: when this rotation opens, with the years counted from the oldest one. */
  readonly opensMs?: number;
  /** What was cut off the archive that it came from. */
  readonly loss?: string;
  /** The file before it was deleted before it could be read to its end, and perhaps others after that one. */
  readonly followsLoss?: boolean;
  /** What the search for it passed over. */
  readonly notes?: readonly string[];
}

/** Takes one file's bytes, already gunzipped and in UTF-8, in order. */
export interface ByteSink {
  /** The buffer may be reused after the call. */
  write(bytes: Buffer): void;
  /** Everything written so far has been delivered. `still`: and nothing has been added for a while. */
  rest(still: boolean): void;
  /** The rest of the file cannot be read. */
  cut(reason: string): void;
  end(): void;
}

export type SourceStatus =
  | { readonly state: "loading"; readonly doneBytes: number; readonly totalBytes: number | null }
  | { readonly state: "waiting"; readonly message: string; readonly hints: readonly string[] }
  | { readonly state: "following"; readonly file: string }
  /** `silentMs`: it had already been silent for this long when that was noticed. */
  | { readonly state: "unreadable" | "disconnected"; readonly message: string; readonly silentMs?: number }
  | { readonly state: "ended" };

export interface Receiver {
  open(file: LogFile): ByteSink;
  status(status: SourceStatus): void;
  /** Other programs' history is read after the status has become `following`. `done` settles when it has been. */
  readingOthers?(done: Promise<void>): void;
}

export interface Source {
  readonly name: string;
  /** The `--ssh` host that it reads from. */
  readonly host?: string | null;
  /** Throws if the input is missing or unreadable, so that this can be said before the screen is taken over. */
  check(): Promise<void>;
  /** Reads what is there now. */
  readOnce(receiver: Receiver): Promise<void>;
  /** Reads what is there and what is added, until the input ends or `signal` aborts. */
  follow(receiver: Receiver, signal: AbortSignal): Promise<void>;
}
