import type { ClusterDiagnosis } from "../../diagnose/diagnose.ts";
import type { Look } from "../../probes/metrics/close-look.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";

/** From the best to the worst. */
export const CHECK_STATES = ["pass", "warn", "unknown", "fail"] as const;

export interface Outcome {
  readonly state: (typeof CHECK_STATES)[number];
  readonly summary: string;
  /** A few more seconds of measuring may settle it. */
  readonly isPending?: boolean;
}

/** What the checks of one cluster are made from. */
export interface Checked extends ClusterDiagnosis {
  readonly state: State;
  /** What a source that has found no log is waiting for. */
  readonly awaited: string | undefined;
  /** Undefined unless that member's metrics answered in the latest round. */
  lookAt(member: Member | null): Look | undefined;
}

export const pass = (summary: string): Outcome => ({ state: "pass", summary });
export const warn = (summary: string): Outcome => ({ state: "warn", summary });
export const fail = (summary: string): Outcome => ({ state: "fail", summary });
export const unknown = (summary: string): Outcome => ({ state: "unknown", summary });
