import type { Remedy } from "../diagnose/remedies/remedy.ts";
import type { Finding } from "../diagnose/types.ts";
import { withEtcdctlNeeds } from "./etcdctl.ts";
import { AVAILABILITY } from "./remedies/availability.ts";
import { HOST } from "./remedies/host.ts";
import { MEMBERSHIP } from "./remedies/membership.ts";
import { SLOWNESS } from "./remedies/slowness.ts";
import { STORAGE } from "./remedies/storage.ts";
import { TRUST } from "./remedies/trust.ts";
import type { Advisers, NextStep, Situation } from "./steps.ts";

const ADVISERS: Advisers<Remedy> = { ...AVAILABILITY, ...MEMBERSHIP, ...TRUST, ...STORAGE, ...SLOWNESS, ...HOST };

const workedOut = new WeakMap<Finding, readonly NextStep[]>();

/** What to do about a finding, in order. Only the findings that are shown pay for this. */
export function stepsOf(found: Finding): readonly NextStep[] {
  // TypeScript cannot tell that the adviser and the remedy are of the same member of the union.
  const advise = ADVISERS[found.remedy.for] as (remedy: Remedy, situation: Situation) => readonly NextStep[];
  const steps = workedOut.get(found) ?? withEtcdctlNeeds(found.cluster, advise(found.remedy, found));
  workedOut.set(found, steps);
  return steps;
}
