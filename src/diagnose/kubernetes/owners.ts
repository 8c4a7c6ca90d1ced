import { maxBy } from "es-toolkit";
import { TRAILING_MS } from "../../cluster/margins.ts";
import { type Interval, indexByTime, isWithin } from "../../cluster/spans.ts";
import { isJoined } from "../../store/kubernetes/bursts.ts";
import type { ComponentBurst } from "../../store/selectors/kubernetes.ts";
import { SECOND_MS } from "../../text/format.ts";
import { hurtClients } from "../causes/slowness/stall.ts";
import { type Finding, rankOf } from "../types.ts";

/** The clocks of two hosts, and the first sign in two logs, differ a little. */
const LEAD_MS = 2 * SECOND_MS;
/** An apiserver that cannot open its storage gives up after 20 s. */
const GIVING_UP_MS = 22 * SECOND_MS;

/** Causes that leave an address of etcd's unanswered, and those that make etcd refuse or fail requests. */
const AWAY = new Set(["start-failure", "crash", "terminated", "member-down", "apiserver-connection"]);
const REFUSING = new Set(["no-space", "no-quorum", "partition", "corruption", "storage-error", "overload"]);

/** A member that went away is missed until it serves again, which may be long after the last line of the finding. */
function reachOf(found: Finding): Interval {
  const startMs = found.startMs - LEAD_MS;
  if (found.ongoing && (found.periods.length === 0 || REFUSING.has(found.cause)))
    return { startMs, endMs: Number.POSITIVE_INFINITY };
  const runs = found.kind.endsProcess || AWAY.has(found.cause) ? (found.subject?.member?.runs ?? []) : [];
  const backMs =
    found.cause === "apiserver-connection"
      ? null
      : runs.find(({ servingMs }) => (servingMs ?? 0) > found.endMs)?.servingMs;
  return { startMs, endMs: backMs ?? found.endMs };
}

/** Whether the finding's cause can produce the symptom at all. A slow request that hurt nobody produces none. */
function canCause(found: Finding, { symptom, reason }: ComponentBurst): boolean {
  if (reason === "no-space") return found.cause === "no-space";
  const isStall = found.periods.some(({ period }) => hurtClients(period));
  const isTls = found.cause === "tls";
  if (symptom === "cannot-reach-etcd") {
    if (reason === "certificate" || reason === "plain-http") return isTls;
    return (
      AWAY.has(found.cause) ||
      (reason === "unreachable" && (isStall || found.cause === "partition")) ||
      (reason === "closed" && isTls)
    );
  }
  if (symptom === "etcd-errors" && found.cause === "leader-change") return true;
  // Errors that only Kubernetes logged are as much an outage as those that etcd logged too.
  return isStall || found.remedy.for === "unlogged-errors" || AWAY.has(found.cause) || REFUSING.has(found.cause);
}

const indexes = new WeakMap<readonly Finding[], (interval: Interval) => Finding[]>();

function indexOf(findings: readonly Finding[]): (interval: Interval) => Finding[] {
  const index = indexes.get(findings) ?? indexByTime(findings, reachOf);
  indexes.set(findings, index);
  return index;
}

function reachesOver(found: Finding, { firstMs, lastMs }: ComponentBurst): boolean {
  const { startMs, endMs } = reachOf(found);
  return firstMs >= startMs - TRAILING_MS && lastMs <= endMs + TRAILING_MS;
}

/** The finding that a component's trouble followed from. `attached` holds what each has been given so far. */
export function ownerOf(
  burst: ComponentBurst,
  findings: readonly Finding[],
  attached: ReadonlyMap<Finding, readonly ComponentBurst[]>,
): Finding | undefined {
  const keptOut = (found: Finding): boolean =>
    (attached.get(found) ?? []).some(
      ({ symptom, log, firstMs, lastMs }) =>
        symptom === "cannot-reach-etcd" && log === burst.log && isWithin(burst.firstMs, firstMs, lastMs + GIVING_UP_MS),
    );
  const gaveUpOn = burst.symptom === "exited" && burst.reason === null ? findings.findLast(keptOut) : undefined;
  if (gaveUpOn) return gaveUpOn;
  // A dial fails at once. A request is reported when it times out, and a lease when its deadline has passed.
  const trailingMs = burst.symptom === "cannot-reach-etcd" ? LEAD_MS : TRAILING_MS;
  const candidates = indexOf(findings)({ startMs: burst.firstMs - trailingMs, endMs: burst.lastMs }).filter(
    (found) => canCause(found, burst) && (!isJoined(burst) || reachesOver(found, burst)),
  );
  return maxBy(candidates, (found) => (burst.firstMs <= reachOf(found).endMs ? 10 : 0) + rankOf(found.severity));
}
