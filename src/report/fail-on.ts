import { isUp, votersOf } from "../cluster/availability.ts";
import { isReadWhole } from "../diagnose/calm.ts";
import type { Diagnosis } from "../diagnose/diagnose.ts";
import { rankOf, type Severity } from "../diagnose/types.ts";
import type { State } from "../store/state.ts";

/** Whether `--fail-on` is met. A script takes a pass as leave to go on, so what was not read whole never passes. */
export function meetsFailOn(state: State, { verdict, history }: Diagnosis, least: Severity): boolean {
  if (!isReadWhole(state) || rankOf(verdict?.severity ?? "none") >= rankOf(least)) return true;
  // A clean stop is no warning by itself, but the others have less to spare until that member is back.
  const ups = votersOf(history).map((voter) => isUp(voter, history));
  return least !== "critical" && ups.includes(false) && ups.some((up) => up !== false);
}
