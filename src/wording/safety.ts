import { majorityOf } from "../cluster/majority.ts";
import type { Status } from "../diagnose/status.ts";
import { plural } from "../text/format.ts";

export interface Safety {
  readonly level: "safe" | "tight" | "lost" | "unknown";
  /** From the fullest to the shortest. */
  readonly wordings: readonly string[];
}

/** How many voters are up, and what that leaves room for. `nameOf` shortens a member's label. */
export function safetyOf(
  { state, voters, votersUp, canLose, each }: Status,
  nameOf = (label: string): string => label,
): Safety {
  if (voters === null)
    return { level: "unknown", wordings: ["the log does not say how many voters there are", "voters unknown"] };
  if (votersUp === null || canLose === null) {
    const counted = plural(voters, "voter");
    if (state === "down") return { level: "lost", wordings: [`${counted}, and no quorum`, "no quorum"] };
    if (canLose === 0 && !each.some(({ now }) => now.condition === "serving"))
      return { level: "tight", wordings: [`${counted}, and none is known to serve`, counted] };
    if (votersUp !== null)
      return {
        level: "unknown",
        wordings: [
          `${votersUp} of ${voters} seem up: read them all before a restart`,
          `${votersUp} of ${voters} seem up`,
        ],
      };
    if (canLose === 0 && voters > 1)
      return { level: "tight", wordings: [`${counted}: one more down stops writes`, `${counted}, can lose 0`] };
    return { level: "unknown", wordings: [`${counted}; the log does not say which are up`, counted] };
  }
  const up = `${votersUp} of ${voters} up`;
  const quorum = majorityOf(voters);
  if (voters === 1 && votersUp === 0) return { level: "lost", wordings: ["the only voter is down", up] };
  if (votersUp < quorum) return { level: "lost", wordings: [`${up}: no writes until ${quorum} are`, up] };
  if (state === "down") return { level: "lost", wordings: [`${up}, but they cannot serve`, up] };
  if (voters === 1) return { level: "safe", wordings: ["the only voter: restarting it stops writes", up] };
  if (votersUp > quorum && canLose === 0)
    return { level: "tight", wordings: [`${up}, but not all in touch: restart none`, `${up}, can lose 0`, up] };
  if (canLose > 0) return { level: "safe", wordings: [`${up}, can lose ${canLose}`, up] };
  const names = each
    .filter(({ isUp }) => isUp)
    .map(({ label }) => nameOf(label))
    .sort();
  const choice = `${names.slice(0, -1).join(", ")} or ${names.at(-1)}`;
  return {
    level: "tight",
    wordings: [
      ...(names.length === votersUp ? [`${up}: restarting ${choice} would stop writes`] : []),
      `${up}: one more down stops writes`,
      `${up}, can lose 0`,
      up,
    ],
  };
}
