import { busyMs, SPELL_GAP_MS, type Spell } from "../store/spells.ts";
import { SECOND_MS } from "../text/format.ts";
import { expensiveRead } from "./causes/expensive-read.ts";
import { hostStall } from "./causes/host-stall.ts";
import { largeWrites } from "./causes/large-writes.ts";
import { compaction, defrag } from "./causes/maintenance.ts";
import { peerLatency } from "./causes/peer-latency.ts";
import { rangeDelete } from "./causes/range-delete.ts";
import { loggedSlowDisk, measuredSlowDisk } from "./causes/slow-disk.ts";
import { unknownCause } from "./causes/unknown.ts";
import { type Cluster, groupByTime } from "./cluster.ts";
import { type Explanation, type Finding, finding, type MemberSpell } from "./finding.ts";
import { type Stall, type StallCause, stallOf, worstMs } from "./stall.ts";

/** The first that fits is the cause. Size comes before the local signs, because huge requests produce those too. */
const STALL_CAUSES: readonly StallCause[] = [
  loggedSlowDisk,
  expensiveRead,
  largeWrites,
  defrag,
  measuredSlowDisk,
  rangeDelete,
  compaction,
  hostStall,
  peerLatency,
];

/** A recovered etcd logs nothing, so silence is the only sign that a stall is over. */
export const STALL_OVER_AFTER_MS = 10 * SECOND_MS;
/** A request this slow is felt by whoever waits for it. */
const HURTING_REQUEST_MS = SECOND_MS;
/** Calm clusters reach about 2 s of slow requests in flight within a spell, and sustained faults 10 s or more. */
const HURTING_BUSY_MS = 4 * SECOND_MS;

export function hurtClients(spell: Spell): boolean {
  const isHeldLong = spell.signs.some(
    ({ kind, durationMs }) => kind !== "measured-sync" && durationMs >= HURTING_REQUEST_MS,
  );
  const isStillWaiting = spell.counts.readRetries >= 2 && spell.counts.requests === 0;
  return (
    worstMs(spell) >= HURTING_REQUEST_MS ||
    spell.counts.failed > 0 ||
    busyMs(spell) >= HURTING_BUSY_MS ||
    isHeldLong ||
    isStillWaiting
  );
}

/** Healthy clusters log the odd request of just over 100 ms, and the odd late heartbeat. */
function isStray({ whole, members }: Stall): boolean {
  const isLone = members.every(({ spell }) => spell.counts.requests <= 1 && spell.counts.measuredSlowSyncs <= 1);
  return isLone && !hurtClients(whole);
}

function explain(stall: Stall): Explanation {
  for (const cause of STALL_CAUSES) {
    const explanation = cause(stall);
    if (explanation) return explanation;
  }
  return unknownCause(stall);
}

export function stallFindings(cluster: Cluster, spells: readonly MemberSpell[]): Finding[] {
  return groupByTime(spells, ({ spell }) => spell, SPELL_GAP_MS).flatMap(({ items }) => {
    const stall = stallOf(cluster, items);
    if (isStray(stall)) return [];
    const { startMs, endMs } = stall;
    const severity = hurtClients(stall.whole) ? "warning" : "info";
    return finding({
      ...explain(stall),
      severity,
      startMs,
      endMs,
      ongoing: cluster.nowMs - endMs < STALL_OVER_AFTER_MS,
      spells: items,
    });
  });
}
