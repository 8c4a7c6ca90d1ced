import type { Cluster } from "../diagnose/cluster.ts";
import type { Remedy } from "../diagnose/remedies/remedy.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import type { NextStep } from "./steps.ts";

export interface Situation {
  readonly cluster: Cluster;
  readonly ongoing: boolean;
  /** That of the remedy's subject, or the cluster's if it has none. */
  readonly deployment: Deployment;
}

/** Steps in order. One that does not apply is left as false, null or undefined. */
export type Steps = readonly (NextStep | false | null | undefined)[];

/** For each of these remedies, the function that works out its steps. */
export type Advisers<Some extends Remedy> = {
  readonly [Each in Some as Each["for"]]: (remedy: Each, situation: Situation) => Steps;
};
