/** The only arithmetic on majorities. */

export function majorityOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

/** As raft counts a vote. Null is a voter that has not been heard from, which leaves the result open until it cannot matter. */
export function voteResult(votes: readonly (boolean | null)[]): "won" | "lost" | "open" {
  const needed = majorityOf(votes.length);
  if (votes.filter((vote) => vote === true).length >= needed) return "won";
  return votes.filter((vote) => vote !== false).length >= needed ? "open" : "lost";
}

/** How many of the voters that are up can be lost before writes stop. */
export function spareVoters(up: number, voters: number): number {
  return Math.max(0, up - majorityOf(voters));
}
