import type { Member } from "../../store/selectors/members.ts";
import { subjectOf } from "../cluster.ts";
import type { Draft } from "../types.ts";
import { failureReason } from "./failure-reasons.ts";

/** The reason for an error of this member's, and what it needs. */
export function failureOf(member: Member, error: string): Pick<Draft, "reason" | "remedy"> {
  const reason = failureReason(error);
  return { reason, remedy: { for: "failure", subject: subjectOf(member), reason, error } };
}
