import type { ComponentLog } from "../../store/kubernetes/index.ts";
import { type ComponentBurst, stepAt } from "../../store/selectors/kubernetes.ts";
import { formatClock, formatSpan, MINUTE_MS } from "../../text/format.ts";
import { measuredEndAfter, noSpace } from "../causes/storage/no-space.ts";
import { type Cluster, groupByTime } from "../cluster.ts";
import { type Finding, findingOf } from "../types.ts";

/** The apiserver writes a lease every 10 s, so it meets a full or failing etcd several times in this long. */
export const QUIET_MS = MINUTE_MS;

/** A holder writes its lease every few seconds, and says so when it cannot. */
function wentOnLeading(log: ComponentLog, fromMs: number, untilMs: number): boolean {
  const ledMs = log.steps.findLast(({ atMs }) => atMs <= fromMs)?.atMs ?? fromMs;
  return (
    [fromMs, untilMs].every((atMs) => stepAt(log, atMs) === "leading") &&
    !log.bursts.some(({ symptom, firstMs }) => symptom === "lease-lost" && firstMs >= ledMs && firstMs <= untilMs)
  );
}

/** When writes are first known to get through again. Silence is no proof: whoever wrote may have exited. */
function endAfter({ members }: Cluster, logs: readonly ComponentLog[], refusedMs: number): number {
  const quietUntilMs = refusedMs + QUIET_MS;
  const isRenewed =
    members.some(({ lastMs }) => lastMs > quietUntilMs) &&
    logs.some((log) => wentOnLeading(log, refusedMs, quietUntilMs));
  const ends = [
    ...(isRenewed ? [quietUntilMs] : []),
    ...logs.flatMap(({ steps }) => steps.flatMap(({ step, atMs }) => (step === "leading" ? atMs : []))),
    ...members.flatMap((member) => measuredEndAfter(member, refusedMs) ?? []),
    ...members
      .flatMap(({ streams }) => streams.flatMap(({ signals }) => signals))
      .flatMap(({ id, isCleared, lastMs }) => (id === "no-space" && isCleared ? lastMs : [])),
  ];
  return Math.min(...ends.filter((atMs) => atMs > refusedMs));
}

/** etcd 3.6 refuses writes over its quota without logging a line. Each finding comes with its refusals. */
export function fullDatabases(
  cluster: Cluster,
  logs: readonly ComponentLog[],
  refusals: readonly ComponentBurst[],
  nowMs: number,
): [Finding, readonly ComponentBurst[]][] {
  const lasting = ({ firstMs, lastMs }: ComponentBurst) => ({
    startMs: firstMs,
    endMs: endAfter(cluster, logs, lastMs),
  });
  return groupByTime(refusals, lasting, 0).map(({ startMs, endMs: overMs, items }) => {
    const endMs = Math.max(...items.map(({ lastMs }) => lastMs));
    const ongoing = !Number.isFinite(overMs);
    const isSilent = ongoing && nowMs - endMs >= QUIET_MS;
    const length = endMs > startMs ? `for at least ${formatSpan(endMs - startMs)}` : `at ${formatClock(endMs)}`;
    const account = !ongoing
      ? `etcd refused Kubernetes' writes ${length}, and has taken writes since`
      : isSilent
        ? `etcd last refused a write at ${formatClock(endMs)}, and none is known to have got through since, so the NOSPACE alarm may still stand`
        : "etcd refuses Kubernetes' writes until the NOSPACE alarm is disarmed";
    const found = findingOf(cluster, noSpace, {
      severity: "critical",
      confidence: isSilent ? "likely" : "certain",
      subject: null,
      startMs,
      endMs,
      ongoing,
      summary: `The database reached its quota: ${account}.`,
      evidence: items.slice(0, 1).map(({ line }) => line),
      remedy: { for: "no-space", stage: isSilent ? "perhaps-full" : "full" },
    });
    return [found, items];
  });
}
