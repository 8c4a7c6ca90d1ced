import type { Fault } from "./schedule.ts";

/** What was so in one second. */
export interface Truth {
  readonly atMs: number;
  readonly faults: readonly (Fault | null)[];
  /** For each member, whether a write through it was acknowledged. */
  readonly accepted: readonly boolean[];
}

/** A `status` line of `watch --json`, and when it was printed. */
export interface Answer {
  readonly atMs: number;
  readonly state: string;
  readonly summary: string;
  readonly canLose: number | null;
}

export type Evidence = "logs" | "metrics";

export interface Miss {
  readonly atMs: number;
  readonly what: string;
  /** etcd had logged nothing that could have shown it. Such a second is counted, but fails no seed. */
  readonly isUnseen: boolean;
  readonly answer: string;
}

/**
 * How far an answer may trail the truth. A scrape comes every 2 s and times out after 2 s more, and an election takes up
 * to 4 s. In a log, a cut link also has to outlast a read timeout of 5 s.
 */
export const ALLOWED_DELAY_MS: Readonly<Record<Evidence, number>> = { metrics: 8000, logs: 13_000 };

const upIn = ({ accepted }: Truth): number => accepted.filter(Boolean).length;
const spareIn = (truth: Truth): number => Math.max(0, upIn(truth) - Math.floor(truth.accepted.length / 2) - 1);
const isCalm = ({ state }: Answer): boolean => state === "quiet" || state === "ok";
const isRunning = (fault: Fault | null): boolean => fault !== "killed" && fault !== "stopped" && fault !== "frozen";

/** A frozen follower logs nothing and neither may its peers, and one that only lags is in no log at all. */
const hasSilentFault = ({ faults }: Truth): boolean =>
  faults.some((fault) => fault === "frozen" || fault === "slow") || !faults.some(isRunning);

interface Rule {
  readonly what: string;
  readonly isBroken: (answer: Answer, truth: Truth) => boolean;
  /** Whether logs alone could not have done better. */
  readonly isUnseen?: (truth: Truth) => boolean;
}

const RULES: readonly Rule[] = [
  { what: "down while writes are accepted", isBroken: ({ state }, truth) => state === "down" && upIn(truth) > 0 },
  {
    what: "calm while no write is accepted",
    isBroken: (answer, truth) => isCalm(answer) && upIn(truth) === 0,
    isUnseen: ({ faults }) => !faults.some(isRunning),
  },
  {
    what: "not down while no write is accepted",
    isBroken: ({ state }, truth) => state !== "down" && upIn(truth) === 0,
    isUnseen: hasSilentFault,
  },
  {
    what: "overstates how many can be lost",
    isBroken: ({ canLose }, truth) => (canLose ?? 0) > spareIn(truth),
    isUnseen: hasSilentFault,
  },
  {
    what: "calm while a member accepts no write",
    isBroken: (answer, truth) => isCalm(answer) && truth.accepted.includes(false),
    isUnseen: hasSilentFault,
  },
  {
    // A member behind a cut or slow link may still take writes, and is rightly held in doubt.
    what: "understates how many can be lost",
    isBroken: ({ canLose }, truth) =>
      (canLose ?? -1) < spareIn(truth) && !truth.faults.includes("link-cut") && !truth.faults.includes("slow"),
  },
];

/** An answer is wrong if it breaks one rule against every second of the allowed delay before it. */
export function judge(truths: readonly Truth[], answers: readonly Answer[], evidence: Evidence): Miss[] {
  return truths.flatMap(({ atMs }) => {
    const answer = answers.findLast((one) => one.atMs <= atMs) ?? { atMs, state: "none", summary: "", canLose: null };
    const recent = truths.filter((truth) => truth.atMs <= atMs && truth.atMs >= atMs - ALLOWED_DELAY_MS[evidence]);
    const misses = RULES.filter(({ isBroken }) => recent.every((truth) => isBroken(answer, truth))).map(
      ({ what, isUnseen }) => ({
        atMs,
        what,
        isUnseen: evidence === "logs" && isUnseen !== undefined && recent.some(isUnseen),
        answer: `${answer.state}, can lose ${answer.canLose}: ${answer.summary}`,
      }),
    );
    return misses.find(({ isUnseen }) => !isUnseen) ?? misses.slice(0, 1);
  });
}
