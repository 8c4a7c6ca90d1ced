import type { Remedy } from "../diagnose/remedies/remedy.ts";
import type { Finding } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";

/** `read` changes nothing. `change` can be undone, or loses no current data. `destructive` can lose data. */
export type Risk = "read" | "change" | "destructive";

export interface NextStep {
  readonly advice: string;
  /** It runs as printed, on the host that the advice names. */
  readonly command?: string;
  readonly risk: Risk;
  /** It keeps a copy of the data. A destructive step comes only after such a step. */
  readonly keepsCopy?: boolean;
  /** It says what to leave alone, and is no action. */
  readonly isWarning?: boolean;
  readonly runsEtcdctl?: boolean;
}

export type Situation = Pick<Finding, "cluster" | "ongoing">;

/** For each of these remedies, the function that works out its steps. */
export type Advisers<Some extends Remedy> = {
  readonly [Each in Some as Each["for"]]: (remedy: Each, situation: Situation) => readonly NextStep[];
};

export function avoid(advice: string): NextStep {
  return { advice, risk: "read", isWarning: true };
}

export function withEtcdctl(step: NextStep): NextStep {
  return { ...step, runsEtcdctl: true };
}

export function read(advice: string, command?: string): NextStep {
  return { advice, command, risk: "read" };
}

export function change(advice: string, command?: string): NextStep {
  return { advice, command, risk: "change" };
}

export function keepCopy(advice: string, command: string): NextStep {
  return { advice, command, risk: "change", keepsCopy: true };
}

/** Only where the evidence proves that it is needed, and after a `keepCopy`. */
export function destructive(advice: string, command?: string): NextStep {
  return { advice, command, risk: "destructive" };
}

/** A path from a log as one word of a command, which no program takes for an option. */
export function pathWord(path: string): string {
  return shellWord(path.startsWith("-") ? `./${path}` : path);
}
