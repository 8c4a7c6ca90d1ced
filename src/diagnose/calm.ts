/** "No incident" is a claim, and needs as much evidence as any other. This is the one place that decides it. */

import { isWithoutLeader, type MemberSpan } from "../cluster/condition.ts";
import type { MemberHistory } from "../cluster/history.ts";
import type { Complaint } from "../parse/events.ts";
import { type Gap, gapsSince, isLoss } from "../store/gaps.ts";
import { type Member, slowPeriodsOf } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { MINUTE_MS, NO_TIME } from "../text/format.ts";
import { type OtherMessage, otherMessagesOf } from "./members/other-messages.ts";
import type { Finding } from "./types.ts";

/** Something that keeps the input from showing that etcd is all right, though no cause can be named from it. */
export type Doubt =
  /** A warning or worse that is not routine, and that no incident accounts for. */
  | { readonly kind: "unexplained"; readonly message: OtherMessage }
  /** At its last line, the member had not begun to serve, or knew no leader. */
  | { readonly kind: "starting" | "leaderless"; readonly member: Member }
  /** Its few lines show no work, so they may as well be from a start that never ended. */
  | { readonly kind: "too-brief"; readonly member: Member }
  /** A program that runs or uses etcd complained of it after etcd's own last line. */
  | { readonly kind: "complaint"; readonly complaint: Complaint }
  | { readonly kind: "gap"; readonly gap: Gap }
  | { readonly kind: "damaged"; readonly lines: number }
  /** Every log ends before `--since`. A healthy etcd may log nothing for hours, but so does a dead one. */
  | { readonly kind: "nothing-counted" };

interface Diagnosed {
  readonly members: readonly Member[];
  readonly histories: readonly MemberHistory[];
  readonly findings: readonly Finding[];
}

function inputDoubts({ gaps, input, range }: State): Doubt[] {
  return [
    ...gapsSince(gaps, range.sinceMs)
      .filter(isLoss)
      .map((gap): Doubt => ({ kind: "gap", gap })),
    ...(input.damagedLines > 0 ? [{ kind: "damaged", lines: input.damagedLines } as const] : []),
  ];
}

/** Nothing was cut off, lost or left unread. */
export function isReadWhole(state: State): boolean {
  return inputDoubts(state).length === 0;
}

/** The lines of a start, up to the one that says it serves, come within this. */
const BRIEF_MS = MINUTE_MS;

function isTooBrief(member: Member, { condition, basis, leader }: MemberSpan): boolean {
  if (condition !== "serving" || basis !== "inferred" || leader !== null || member.streams.length === 0) return false;
  const hasWorked =
    slowPeriodsOf(member).length > 0 || member.streams.some(({ maintenance }) => maintenance.length > 0);
  return !hasWorked && member.lastMs - member.firstMs < BRIEF_MS;
}

/** A start or an election that is still young is no incident, but neither is it a working etcd. */
function memberDoubts({ member, now }: MemberHistory): Doubt[] {
  if (!member) return [];
  if (now.condition === "starting" || now.condition === "catching-up") return [{ kind: "starting", member }];
  return isWithoutLeader(now) ? [{ kind: "leaderless", member }] : [];
}

function briefLogs({ histories, findings }: Diagnosed): Doubt[] {
  if (findings.length > 0) return [];
  const brief = histories.flatMap(({ member, now }) => (member && isTooBrief(member, now) ? member : []));
  return brief.map((member) => ({ kind: "too-brief", member }));
}

function endsBeforeSince({ range: { sinceMs } }: State, members: readonly Member[]): boolean {
  return (
    sinceMs !== null && members.length > 0 && members.every(({ lastMs }) => lastMs !== NO_TIME && lastMs < sinceMs)
  );
}

/** The gravest first. Only input that leaves none may be called calm. */
export function doubtsOf(state: State, diagnosed: Diagnosed, messages = otherMessagesOf(diagnosed)): Doubt[] {
  const { members } = diagnosed;
  const unexplained = (weight: OtherMessage["weight"]): Doubt[] =>
    messages.filter((message) => message.weight === weight).map((message) => ({ kind: "unexplained", message }));
  const doubts = [
    ...unexplained("failure"),
    ...diagnosed.histories.flatMap(memberDoubts),
    ...Array.from(state.complaints.values(), (complaint): Doubt => ({ kind: "complaint", complaint })),
    ...unexplained("warning"),
    ...inputDoubts(state),
    ...(endsBeforeSince(state, members) ? [{ kind: "nothing-counted" } as const] : []),
  ];
  return doubts.length > 0 ? doubts : briefLogs(diagnosed);
}
