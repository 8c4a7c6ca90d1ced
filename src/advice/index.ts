import { compact } from "es-toolkit";
import type { History } from "../cluster/history.ts";
import type { Remedy } from "../diagnose/remedies/remedy.ts";
import type { Finding } from "../diagnose/types.ts";
import type { Advisers, Situation, Steps } from "./advisers.ts";
import { deploymentOf } from "./deployments/index.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import { AVAILABILITY } from "./remedies/availability.ts";
import { HOST } from "./remedies/host.ts";
import { MEMBERSHIP } from "./remedies/membership.ts";
import { SLOWNESS } from "./remedies/slowness.ts";
import { STORAGE } from "./remedies/storage.ts";
import { TLS } from "./remedies/tls.ts";
import { TRUST } from "./remedies/trust.ts";
import type { NextStep } from "./steps.ts";

const ADVISERS: Advisers<Remedy> = {
  ...AVAILABILITY,
  ...MEMBERSHIP,
  ...TRUST,
  ...TLS,
  ...STORAGE,
  ...SLOWNESS,
  ...HOST,
};

/** A host with no shell gets its own way to look, or no command. What a command needs is said once. */
function fitted(steps: readonly NextStep[], { withoutShell }: Deployment): NextStep[] {
  return steps.map((step) => {
    const { advice, needs, isOnHost, topic } = step;
    const isFirstToNeed = needs && steps.find((other) => other.needs === needs) === step;
    return {
      ...step,
      advice: isFirstToNeed ? `${advice} ${needs}` : advice,
      command: isOnHost && withoutShell ? topic && withoutShell[topic] : step.command,
    };
  });
}

function workOut({ remedy, cluster, ongoing }: Finding): NextStep[] {
  const deployment = deploymentOf(cluster, "subject" in remedy ? remedy.subject : null);
  // TypeScript cannot tell that the adviser and the remedy are of the same member of the union.
  const advise = ADVISERS[remedy.for] as (remedy: Remedy, situation: Situation) => Steps;
  return fitted(compact(advise(remedy, { cluster, ongoing, deployment })), deployment);
}

/** An old finding may be kept from one diagnosis to the next, and what is safe to do changes with the cluster. */
const workedOut = new WeakMap<Finding, { readonly history: History; readonly steps: readonly NextStep[] }>();

/** What to do about a finding, in order. Only the findings that are shown pay for this. */
export function stepsOf(found: Finding): readonly NextStep[] {
  const [{ history }, known] = [found.cluster, workedOut.get(found)];
  const steps = known?.history === history ? known.steps : workOut(found);
  workedOut.set(found, { history, steps });
  return steps;
}
