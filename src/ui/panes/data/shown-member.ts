import { maxBy } from "es-toolkit";
import type { Member } from "../../../store/selectors/members.ts";
import type { Scene } from "../../scene/scene.ts";

/** The member whose database the Data view shows: the one that was walked last, or else the one with the largest. */
export function shownMember({ members }: Scene): Member | undefined {
  const walked = members.filter(({ data }) => data?.contents);
  return (
    maxBy(walked, ({ data }) => data?.contents?.atMs ?? 0) ??
    members.find(({ data }) => data?.walk !== null && data?.walk !== undefined) ??
    maxBy(members, ({ database }) => database?.sizeBytes ?? 0)
  );
}
