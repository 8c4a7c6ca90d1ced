import type { Fault } from "./schedule.ts";

/** What was so in one second. */
export interface Truth {
  readonly atMs: number;
  readonly faults: readonly (Fault | null)[];
  /** For each member, whether a write through it was acknowledged. */
  readonly accepted: readonly boolean[];
  /** For each member, whether its process was stopped at some moment. A write can wait through a quick restart. */
  readonly wasStopped: readonly boolean[];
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

const isCalm = ({ state }: Answer): boolean => state === "quiet" || state === "ok";
const isRunning = (fault: Fault | null): boolean => fault !== "killed" && fault !== "stopped" && fault !== "frozen";

/** A frozen follower logs nothing and neither may its peers, and one that only lags is in no log at all. */
const hasSilentFault = ({ faults }: Truth): boolean =>
  faults.some((fault) => fault === "frozen" || fault === "slow") || !faults.some(isRunning);

/** The best and the worst that was so within the allowed delay. Each member's news may come at its own pace. */
interface Bounds {
  readonly everAccepted: boolean;
  readonly alwaysAccepted: boolean;
  /** How many members took a write at some time, and how many did in every second. */
  readonly everUp: number;
  readonly alwaysUp: number;
  readonly size: number;
  readonly truths: readonly Truth[];
}

const spareOf = (up: number, size: number): number => up - Math.floor(size / 2) - 1;

function boundsOf(truths: readonly Truth[]): Bounds {
  const members = [...(truths[0]?.accepted.keys() ?? [])];
  const count = (test: (member: number) => boolean): number => members.filter(test).length;
  const ranThroughout = (member: number): boolean => !truths.some(({ wasStopped }) => wasStopped[member]);
  const hadMajority = spareOf(count(ranThroughout), members.length) >= 0;
  return {
    everAccepted: truths.some(({ accepted }) => accepted.includes(true)),
    alwaysAccepted: hadMajority && truths.every(({ accepted }) => accepted.includes(true)),
    everUp: count((member) => truths.some(({ accepted }) => accepted[member])),
    alwaysUp: count((member) => ranThroughout(member) && truths.every(({ accepted }) => accepted[member])),
    size: members.length,
    truths,
  };
}

interface Rule {
  readonly what: string;
  readonly isBroken: (answer: Answer, bounds: Bounds) => boolean;
  /** Whether logs alone could not have done better. */
  readonly isUnseen?: (truth: Truth) => boolean;
}

const RULES: readonly Rule[] = [
  {
    what: "down while writes are accepted",
    isBroken: ({ state }, { alwaysAccepted }) => state === "down" && alwaysAccepted,
  },
  {
    what: "calm while no write is accepted",
    isBroken: (answer, { everAccepted }) => isCalm(answer) && !everAccepted,
    isUnseen: ({ faults }) => !faults.some(isRunning),
  },
  {
    what: "not down while no write is accepted",
    isBroken: ({ state }, { everAccepted }) => state !== "down" && !everAccepted,
    isUnseen: hasSilentFault,
  },
  {
    what: "overstates how many can be lost",
    isBroken: ({ canLose }, { everUp, size }) => (canLose ?? 0) > Math.max(0, spareOf(everUp, size)),
    isUnseen: hasSilentFault,
  },
  {
    what: "calm while a member accepts no write",
    isBroken: (answer, { everUp, size }) => isCalm(answer) && everUp < size,
    isUnseen: hasSilentFault,
  },
  {
    // A member behind a cut or slow link may still take writes, and is rightly held in doubt.
    what: "understates how many can be lost",
    isBroken: ({ canLose }, { alwaysUp, size, truths }) =>
      (canLose ?? -1) < Math.max(0, spareOf(alwaysUp, size)) &&
      !truths.some(({ faults }) => faults.includes("link-cut") || faults.includes("slow")),
  },
];

/** Judges the answer that stood in each second. */
export function judge(truths: readonly Truth[], answers: readonly Answer[], evidence: Evidence): Miss[] {
  return truths.flatMap(({ atMs }) => {
    const answer = answers.findLast((one) => one.atMs <= atMs) ?? { atMs, state: "none", summary: "", canLose: null };
    const recent = truths.filter((truth) => truth.atMs <= atMs && truth.atMs >= atMs - ALLOWED_DELAY_MS[evidence]);
    const bounds = boundsOf(recent);
    const misses = RULES.filter(({ isBroken }) => isBroken(answer, bounds)).map(({ what, isUnseen }) => ({
      atMs,
      what,
      isUnseen: evidence === "logs" && isUnseen !== undefined && recent.some(isUnseen),
      answer: `${answer.state}, can lose ${answer.canLose}: ${answer.summary}`,
    }));
    return misses.find(({ isUnseen }) => !isUnseen) ?? misses.slice(0, 1);
  });
}
