import { maxBy } from "es-toolkit";
import { stepsOf } from "../../advice/index.ts";
import type { NextStep } from "../../advice/steps.ts";
import { urgencyOf } from "../../diagnose/incidents.ts";
import type { Finding } from "../../diagnose/types.ts";
import { rootOf } from "../../diagnose/verdict.ts";
import { MINUTE_MS } from "../../text/format.ts";
import type { Copy } from "./cursor.ts";
import type { Scene } from "./scene.ts";
import { isHistoryOnly } from "./window.ts";

/** Long enough for someone who has just applied a fix to see that it worked. */
const SHOWN_AFTER_END_MS = MINUTE_MS;

export function didHarm({ severity }: Pick<Finding, "severity">): boolean {
  return severity !== "info";
}

/** The finding in the status box: the worst that is going on, else a finished log's verdict, else one that has just ended. */
export function leadingFinding({ findings, snapshot, diagnosis, nowMs }: Scene): Finding | undefined {
  const harmful = findings.filter(didHarm);
  const worst = (some: readonly Finding[]): Finding | undefined => {
    const found = maxBy(some, urgencyOf);
    return found && rootOf(found, findings);
  };
  const ongoing = worst(harmful.filter((found) => found.ongoing));
  if (!isHistoryOnly(snapshot))
    return ongoing ?? worst(harmful.filter(({ endMs }) => nowMs - endMs < SHOWN_AFTER_END_MS));
  const verdict = diagnosis.verdict?.incident.worst;
  return ongoing ?? (verdict && harmful.includes(verdict) ? verdict : worst(harmful));
}

export function firstStep(found: Finding | undefined): NextStep | undefined {
  return found && stepsOf(found).find(({ isWarning }) => !isWarning);
}

/** Only the first step's: a later one may be safe only after those before it. */
export function firstCommand(found: Finding | undefined): Copy | undefined {
  const step = firstStep(found);
  return step?.command && step.risk !== "destructive" ? { what: "command", text: step.command } : undefined;
}

/** A finding is made anew for each snapshot, and its start and even its cause may change as lines arrive. */
export function currentFinding({ diagnosis }: Scene, opened: Finding): Finding {
  const near = diagnosis.findings.filter(({ startMs, endMs }) => startMs <= opened.endMs && endMs >= opened.startMs);
  const alike = near.filter(
    ({ cause, variant, subject }) =>
      cause === opened.cause && variant === opened.variant && subject?.label === opened.subject?.label,
  );
  return (
    alike.find(({ startMs }) => startMs === opened.startMs) ??
    alike[0] ??
    near.find(({ periods }) => periods.length > 0 && opened.periods.length > 0) ??
    opened
  );
}
