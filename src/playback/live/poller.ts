import type { ProbeEvent, ProbeId } from "../../probes/index.ts";
import type { LoggedMember, Target } from "../../probes/types.ts";
import { sleep } from "../../sources/sleep.ts";
import { membersOf } from "../../store/selectors/members.ts";
import { settingsOf } from "../../store/selectors/settings.ts";
import type { State } from "../../store/state.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../text/format.ts";

/** Over ssh, the log is read through the same shell, and must get its turn between reads that time out. */
const MIN_REST_MS = 900;
const ZONE_STEP_MS = 15 * MINUTE_MS;

export interface Watcher {
  readonly state: State;
  /** On the log's clock. */
  nowMs(): number;
  emit(event: ProbeEvent): void;
}

function loggedMembers(state: State): LoggedMember[] {
  return membersOf(state).flatMap((member) => {
    const { name, lastMs } = member;
    const [stream, settings] = [member.streams.at(-1)?.ref, settingsOf(member)];
    // With no listener of their own, the metrics are served on the client port.
    const metricsUrls = (settings["listen-metrics-urls"] || settings["listen-client-urls"])?.split(",") ?? [];
    return stream ? { stream, name, dataDir: settings["data-dir"] ?? null, settings, metricsUrls, lastMs } : [];
  });
}

/**
 * A host's figures carry its own time, as its log does, so they never explain lines from before they were taken.
 * Only where the log is in local time, with no zone, are they moved by that zone.
 */
function onLogClock(hostMs: number, logMs: number): number {
  const zoneMs = Math.round((logMs - hostMs) / ZONE_STEP_MS) * ZONE_STEP_MS;
  const isZone = Math.abs(zoneMs) <= 14 * HOUR_MS && Math.abs(logMs - hostMs - zoneMs) < 3 * SECOND_MS;
  return isZone ? hostMs + zoneMs : hostMs;
}

export async function pollOnce(target: Target<ProbeId>, watcher: Watcher, signal: AbortSignal): Promise<void> {
  const answers = await target.read(loggedMembers(watcher.state), signal);
  for (const { stream, reply, hostMs } of signal.aborted ? [] : answers) {
    const atMs = hostMs === undefined ? watcher.nowMs() : onLogClock(hostMs, watcher.nowMs());
    watcher.emit({ type: "probe", probe: target.probe, stream, atMs, steadyMs: performance.now(), reply });
  }
}

export async function poll(target: Target<ProbeId>, watcher: Watcher, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const startedAt = performance.now();
    await pollOnce(target, watcher, signal);
    await sleep(Math.max(MIN_REST_MS, target.everyMs - (performance.now() - startedAt)), signal);
  }
}
