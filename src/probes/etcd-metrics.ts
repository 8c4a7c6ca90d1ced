import type { SshShell } from "../sources/ssh/shell.ts";
import { formatBytes, formatDuration, formatSpan, plural } from "../text/format.ts";
import { redact } from "../text/redact.ts";
import { type FoundEndpoints, loopbackMetricsUrl, USUAL_METRICS_URL } from "./host/metrics-port.ts";
import { type FetchOptions, fetchHere, fetchThere } from "./metrics/fetch.ts";
import { condenseMetrics, parseMetrics, type Scrape } from "./metrics/prometheus-text.ts";
import { type Latency, type MetricsSample, sampleBetween } from "./metrics/sample.ts";
import type { Answer, LoggedMember, Probe, Target } from "./types.ts";

export const SCRAPE_EVERY_MS = 2000;
/** A sync this long makes a write slow by etcd's own threshold: ten times its published limit for the WAL. */
export const SLOW_SYNC_MS = 100;

/** Slow for most syncs, or so slow for a few that they fill a quarter of the interval. A starved CPU delays only the odd one. */
function isSlow(latency: Latency | null, intervalMs: number): boolean {
  if (!latency || latency.count === 0) return false;
  return latency.p50Ms >= SLOW_SYNC_MS || (latency.p99Ms >= 5 * SLOW_SYNC_MS && latency.sumMs >= intervalMs / 4);
}

export function hasSlowSyncs({ latencies, intervalMs }: MetricsSample): boolean {
  return intervalMs !== null && (isSlow(latencies.fsync, intervalMs) || isSlow(latencies.commit, intervalMs));
}

function describe(sample: MetricsSample): string {
  const { latencies, intervalMs, databaseBytes, quotaBytes, refusedPerSecond } = sample;
  const part = (name: string, latency: Latency | null): string[] =>
    latency?.count
      ? [`${name} p50 ${formatDuration(latency.p50Ms)}, p99 ${formatDuration(latency.p99Ms)} (${latency.count})`]
      : [];
  const parts = [...part("WAL fsync", latencies.fsync), ...part("backend commit", latencies.commit)];
  const state = [
    ...(databaseBytes && quotaBytes ? [`database ${formatBytes(databaseBytes)} of ${formatBytes(quotaBytes)}`] : []),
    ...(sample.noSpaceAlarm ? ["NOSPACE alarm"] : []),
    ...(sample.corruptAlarm ? ["CORRUPT alarm"] : []),
    ...(refusedPerSecond
      ? [`${plural(Math.round((refusedPerSecond * (intervalMs ?? 0)) / 1000), "request")} refused`]
      : []),
    ...(sample.openFiles === null ? [] : [`${sample.openFiles} open files`]),
  ];
  return `${intervalMs === null ? "since the start" : `over ${formatSpan(intervalMs)}`}: ${[parts.join("; ") || "no syncs", ...state].join("; ")}`;
}

export const etcdMetrics: Probe<Scrape, MetricsSample> = {
  parse: (text) => parseMetrics(text) ?? "the reply is not etcd's metrics",
  sample: sampleBetween,
  describe,
  stallSign: (sample) => (hasSlowSyncs(sample) ? { kind: "measured-sync", durationMs: sample.intervalMs ?? 0 } : null),
  showsTrouble: (sample) => hasSlowSyncs(sample) || !!sample.noSpaceAlarm || !!sample.corruptAlarm,
};

/** A log with ever more members must not turn into a scan of ports. */
const MAX_PORTS = 7;

/** The host is always loopback: a log must never choose whom etcdscope connects to. */
export function loopbackUrls(members: readonly LoggedMember[], found?: FoundEndpoints): string[] {
  const urls = members.flatMap(
    (member) => found?.urlOf(member) ?? member.metricsUrls.map(loopbackMetricsUrl).find(Boolean) ?? [],
  );
  return urls.length > 0 ? [...new Set(urls)].slice(-MAX_PORTS) : [USUAL_METRICS_URL];
}

/** The endpoints of the processes that were found, and no other. With `orLogged`, a member with none has its logged port. */
export interface OnLoopback {
  readonly found: FoundEndpoints;
  readonly orLogged: boolean;
}

/** A null `url` means loopback, on the port that etcd logged unless `onLoopback` says more. `shell`: the `--ssh` host to fetch it from. */
export function metricsTarget(url: string | null, shell: SshShell | null, onLoopback?: OnLoopback): Target<"metrics"> {
  const host = shell?.destination ?? null;
  const scrape = async (from: string, signal: AbortSignal): Promise<Answer> => {
    const fetchFrom = (address: string, options?: FetchOptions) =>
      shell ? fetchThere(shell, address, options) : fetchHere(address, signal, options);
    const reply = await fetchFrom(from);
    return {
      stream: {
        key: redact(host ? `${from} on ${host}` : from),
        label: host ?? new URL(from).host,
        origin: null,
        host,
      },
      reply: "text" in reply ? { text: condenseMetrics(reply.text) } : reply,
      endpoint:
        "text" in reply
          ? { wholeText: reply.text, askHealth: () => fetchFrom(new URL("health", from).href, { keepsErrors: true }) }
          : undefined,
    };
  };
  const urlsFor = (members: readonly LoggedMember[]): string[] => {
    if (url) return [url];
    if (onLoopback?.orLogged !== false) return loopbackUrls(members, onLoopback?.found);
    return [...new Set(members.flatMap((member) => onLoopback.found.urlOf(member) ?? []))].slice(-MAX_PORTS);
  };
  let reads = 0;
  return {
    probe: "metrics",
    // The first read may come before the process has been found, and the second should then not be long in coming.
    get everyMs() {
      return reads === 1 && onLoopback?.orLogged === false ? 0 : SCRAPE_EVERY_MS;
    },
    read(members, signal) {
      reads++;
      const urls = urlsFor(members.filter(({ stream }) => stream.host === host));
      return Promise.all(urls.map((from) => scrape(from, signal)));
    },
  };
}
