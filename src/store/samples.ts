import type { LineRef } from "../parse/events.ts";
import { PROBES, type ProbeEvent, type ProbeId, type ReplyEvent, type SampleOf } from "../probes/index.ts";

import type { Probe } from "../probes/types.ts";
import type { StreamRef } from "../sources/source.ts";
import { formatExactClock, MINUTE_MS, SECOND_MS } from "../text/format.ts";

import { type DataFolder, reduceData } from "./data/folders.ts";
import { addSignToPeriods } from "./requests/slow-period-evidence.ts";
import type { Sign, SlowPeriod } from "./requests/slow-periods.ts";
import { addStanding, hostStanding, metricsStanding, type Standing } from "./standings.ts";

/** What every sample has. */
export type Timed = { readonly intervalMs: number | null };

export interface TimedSample<Sample = SampleOf<"metrics">> {
  readonly atMs: number;
  readonly sample: Sample;
  /** Stands in for a log line as evidence: its number is the reply's. */
  readonly line: LineRef;
}

/** What one probe has measured on one host or endpoint. */
export interface Series<Sample> {
  readonly ref: StreamRef;
  readonly periods: SlowPeriod[];
  /** Those that cover a known interval, oldest first. */
  readonly samples: TimedSample<Sample>[];
  latest: TimedSample<Sample> | null;
  /** Why the latest reply was no data. */
  problem: string | null;
  /** It is known to be etcd's, so its timeout or refusal is evidence itself. */
  isSilenceTelling: boolean;
  /** Its port, which used to answer, has been closed or its process gone since `startMs`. */
  refusals: { readonly startMs: number; readonly lastMs: number; readonly line: LineRef } | null;
  readonly standings: Standing[];
  replies: number;
  /** When it was last asked, on the steady clock. */
  askedMs: number;
  previous: { readonly reading: unknown; readonly steadyMs: number } | null;
}

export type Metrics = Series<SampleOf<"metrics">>;
export type HostSeries = Series<SampleOf<"host">>;
export type Samples = { [Id in ProbeId]?: Series<SampleOf<Id>>[] } & { clockMs?: number; readonly data: DataFolder[] };

/** An hour at one sample every two seconds. */
const MAX_SAMPLES = 1800;
const MAX_PERIODS = 200;
/** One that never answered and is no longer asked was a wrong guess, such as the default port before etcd logged its own. */
const FORGET_AFTER_MS = 10 * SECOND_MS;
/** After a longer break, the difference between two readings says nothing about when. */
const MAX_INTERVAL_MS = MINUTE_MS;

export const newSamples = (): Samples => ({ data: [] });

function seriesFor(samples: Partial<Record<ProbeId, Series<Timed>[]>>, event: ReplyEvent): Series<Timed> {
  const { probe, stream: ref, steadyMs: askedMs } = event;
  const empty = { latest: null, problem: null, refusals: null, previous: null };
  const all = samples[probe] ?? [];
  const known = all.find((series) => series.ref.key === ref.key && series.ref.origin === ref.origin);
  const series = known ?? {
    ...empty,
    ref,
    periods: [],
    samples: [],
    standings: [],
    isSilenceTelling: false,
    replies: 0,
    askedMs,
  };
  series.askedMs = askedMs;
  samples[probe] = (known ? all : [...all, series]).filter(
    (one) => one.latest || askedMs - one.askedMs < FORGET_AFTER_MS,
  );
  return series;
}

function addSign({ periods }: Series<unknown>, sign: Sign): void {
  addSignToPeriods(periods, sign);
  if (periods.length > MAX_PERIODS) periods.shift();
}

type ListenUrls = (host: string | null) => readonly string[];

/** On loopback nothing drops packets, so a port that times out is one that a process holds and does not serve. */
function isEtcdsLoopbackPort({ key, host }: StreamRef, listenUrlsOn: ListenUrls): boolean {
  const port = /^https?:\/\/(?:127\.0\.0\.1|localhost|\[::1\])(:\d+)\//.exec(key)?.[1];
  return port !== undefined && listenUrlsOn(host).some((url) => url.replace(/\/$/, "").endsWith(port));
}

/** The scrapes that a new one is compared with. */
const RECENT_SCRAPES = 3;

function noteStanding(samples: Samples, series: Series<unknown>, { atMs, line }: TimedSample<unknown>): void {
  const scrape = samples.metrics?.find((one) => one === series)?.latest;
  const host = samples.host?.find((one) => one === series)?.latest;
  const earlier = (scrape && samples.metrics?.flatMap((one) => one.samples.slice(-RECENT_SCRAPES))) || [];
  const shown = scrape ? metricsStanding(scrape, earlier) : host && hostStanding(host.sample);
  if (shown)
    addStanding(series.standings, { ...shown, peers: scrape?.sample.peers ?? {}, startMs: atMs, lastMs: atMs, line });
}

function reduceReply(samples: Samples, event: ReplyEvent, listenUrlsOn: ListenUrls): void {
  const { atMs, steadyMs, reply } = event;
  const probe: Probe<unknown, Timed> = PROBES[event.probe];
  const series = seriesFor(samples, event);
  const line = ++series.replies;
  const lineOf = (text: string): LineRef => ({
    source: series.ref.key,
    line,
    offset: 0,
    text: `${event.probe} at ${formatExactClock(atMs)}Z, ${text}`,
  });
  const reading = "text" in reply ? probe.parse(reply.text) : reply.problem;
  // An endpoint that never answered may be the wrong one. One that is known to be etcd's and is silent is a frozen process.
  const unansweredMs =
    "problem" in reply && (series.latest || isEtcdsLoopbackPort(event.stream, listenUrlsOn))
      ? reply.unansweredMs
      : undefined;
  series.problem = typeof reading === "string" ? reading : null;
  // A closed port may be the wrong one, but the host's probe knows whether it would have seen the process.
  series.refusals =
    "problem" in reply && reply.isAbsent && (series.latest || event.probe === "host")
      ? { startMs: atMs, line: lineOf(reply.problem), ...series.refusals, lastMs: atMs }
      : null;
  series.isSilenceTelling = series.refusals !== null || unansweredMs !== undefined;
  if (typeof reading === "string") {
    const is = series.refusals ? "absent" : unansweredMs === undefined ? "unread" : "silent";
    addStanding(series.standings, {
      is,
      isStalled: false,
      peers: {},
      startMs: atMs,
      lastMs: atMs,
      line: lineOf(reading),
    });
    if (unansweredMs)
      addSign(series, {
        kind: "unanswered",
        endMs: atMs,
        durationMs: unansweredMs,
        line: lineOf(reading),
      });
    return;
  }
  const intervalMs = steadyMs - (series.previous?.steadyMs ?? steadyMs);
  const sample = probe.sample((intervalMs <= MAX_INTERVAL_MS && series.previous?.reading) || null, reading, intervalMs);
  series.previous = { reading, steadyMs };
  series.latest = { atMs, sample, line: lineOf(probe.describe(sample)) };
  noteStanding(samples, series, series.latest);
  const sign = probe.stallSign(sample);
  if (sign) addSign(series, { ...sign, endMs: atMs, line: series.latest.line });
  if (sample.intervalMs === null || series.samples.push(series.latest) <= MAX_SAMPLES) return;
  // An incident is diagnosed afresh each time, so its figures have to outlast the calm ones around them.
  const calm = series.samples.findIndex((one, index) => index < MAX_SAMPLES / 2 && !probe.showsTrouble(one.sample));
  series.samples.splice(Math.max(0, calm), 1);
}

/**
 * etcd times a sync by the clock, and only a scrape that goes unanswered tells a frozen process from a slow disk. So the
 * scrapes on either side of a time in which none was tried are not compared.
 */
export function notePause({ metrics = [] }: Samples): void {
  for (const series of metrics) series.previous = null;
}

export function reduceSamples(samples: Samples, event: ProbeEvent, listenUrlsOn: ListenUrls): void {
  if (event.probe === "clock") samples.clockMs = event.atMs;
  else if (event.probe === "data") reduceData(samples.data, event);
  else reduceReply(samples, event, listenUrlsOn);
}
