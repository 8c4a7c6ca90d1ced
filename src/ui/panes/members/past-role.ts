import { hasNoProcess, isWithoutLeader, type MemberSpan } from "../../../cluster/condition.ts";
import { spansIn } from "../../../cluster/spans.ts";
import type { Member } from "../../../store/selectors/members.ts";
import type { Period } from "../../../store/selectors/windows.ts";
import { historyIn } from "../../../wording/member-status.ts";
import type { Scene } from "../../scene/scene.ts";

/** A stretch of time shows the first of these that it has. */
const ROLES = ["down", "leaderless", "led", "followed", "unknown"] as const;
export type PastRole = (typeof ROLES)[number];

function roleIn(span: MemberSpan): PastRole {
  const { condition, isLeader, leader, basis, gap } = span;
  if (hasNoProcess(span) || condition === "frozen" || condition === "unreachable") return "down";
  // Every start begins without a leader, which does not count unless it lasts.
  if (isWithoutLeader(span)) return condition !== "starting" || (gap?.campaigns ?? 0) > 1 ? "leaderless" : "unknown";
  if (isLeader) return "led";
  return leader !== null || basis === "measured" ? "followed" : "unknown";
}

/** Gives what the member was during any stretch of time. */
export function pastRoleOf({ diagnosis, nowMs, window }: Scene, member: Member): (period: Period) => PastRole {
  const spans = historyIn(diagnosis, member)?.spans ?? [];
  return ({ fromMs, toMs }) => {
    // The last column is the present, and must not show a member that is back as down.
    const isLast = toMs >= Math.min(nowMs, window.toMs);
    const roles = spansIn(spans, { startMs: isLast ? toMs : fromMs, endMs: toMs }).map(roleIn);
    return ROLES.find((role) => roles.includes(role)) ?? "unknown";
  };
}
