import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** `cut` takes a member off the peers' network, and `link-cut` parts it from the next member only. */
const FAULTS = ["killed", "stopped", "frozen", "cut", "link-cut", "slow"] as const;
export type Fault = (typeof FAULTS)[number];

export interface Change {
  /** The member's place in the cluster, from 0. */
  readonly member: number;
  /** Any earlier fault of the member ends first. `restart` is a clean stop and a start at once. */
  readonly to: Fault | "well" | "restart";
}

export interface Phase {
  readonly changes: readonly Change[];
  readonly seconds: number;
}

export interface Schedule {
  readonly size: number;
  readonly phases: readonly Phase[];
}

const PHASES = 6;
const RECOVERY_SECONDS = 22;

/** The same seed always gives the same faults. Who leads, and so what each fault does, is up to raft. */
export function scheduleOf(seed: number): Schedule {
  const random = xoroshiro128plus(seed);
  // The first numbers from neighbouring seeds are alike.
  random.jump();
  const between = (least: number, most: number): number => uniformInt(random, least, most);
  const size = between(1, 3) === 1 ? 5 : 3;
  const faulty = new Set<number>();
  const change = (): Change => {
    const member = between(0, size - 1);
    const to = faulty.has(member) && between(1, 4) > 1 ? "well" : (FAULTS[between(0, FAULTS.length)] ?? "restart");
    if (to === "well" || to === "restart") faulty.delete(member);
    else faulty.add(member);
    return { member, to };
  };
  const phases = Array.from({ length: PHASES }, () => ({
    changes: Array.from({ length: between(1, size === 5 ? 3 : 2) }, change),
    // A short phase lets the next fault strike before the cluster has settled.
    seconds: between(1, 4) === 1 ? between(2, 8) : between(16, 24),
  }));
  const recovery = [...faulty].map((member): Change => ({ member, to: "well" }));
  return { size, phases: [...phases, { changes: recovery, seconds: RECOVERY_SECONDS }] };
}
