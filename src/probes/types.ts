import type { Settings } from "../parse/facts.ts";
import type { StreamRef } from "../sources/source.ts";

/** What a probe read, or why there is no data. */
export type Reply =
  | { readonly text: string }
  | {
      readonly problem: string;
      /** How long it waited in vain. */
      readonly unansweredMs?: number;
      /** The host answered, and etcd is not there. */
      readonly isAbsent?: boolean;
    };

/** How the replies of something polled become samples. It reads nothing itself, so stored replies give the same. */
export interface Probe<Reading, Sample> {
  /** A string says why the text is no data. */
  parse(text: string): Reading | string;
  /** `previous` is null for the first reading, and after a long break. */
  sample(previous: Reading | null, now: Reading, intervalMs: number): Sample;
  /** The sample's figures, to quote as evidence. */
  describe(sample: Sample): string;
  /** The stall that the sample shows by itself, even if nothing is logged. */
  stallSign(sample: Sample): { readonly kind: "measured-sync" | "unanswered"; readonly durationMs: number } | null;
  /** Such a sample may explain an incident, so it is kept longer than the others. */
  showsTrouble(sample: Sample): boolean;
}

/** What the log has told of a member, from which a probe finds its process or port. */
export interface LoggedMember {
  /** Its latest stream. */
  readonly stream: StreamRef;
  readonly name: string | null;
  readonly dataDir: string | null;
  readonly settings: Settings;
  /** Where it said that it serves metrics. Only the scheme and port are ever used. */
  readonly metricsUrls: readonly string[];
  readonly lastMs: number;
}

export interface Answer {
  readonly stream: StreamRef;
  readonly reply: Reply;
  /** The time on the host that was read, if the probe knows it. */
  readonly hostMs?: number;
  /** What a closer look at a metrics endpoint needs: the reply before it was condensed, and the /health beside it. */
  readonly endpoint?: { readonly wholeText: string; askHealth(): Promise<Reply> };
}

/** One probe, aimed at one host or endpoint. */
export interface Target<Id extends string> {
  readonly probe: Id;
  /** Asked after each read. */
  readonly everyMs: number;
  read(members: readonly LoggedMember[], signal: AbortSignal): Promise<Answer[]>;
}
