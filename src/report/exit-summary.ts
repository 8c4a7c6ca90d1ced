import { stepsOf } from "../advice/index.ts";
import type { Diagnosis } from "../diagnose/diagnose.ts";
import { incidentSummary, isMended, quietSummary } from "../wording/incidents.ts";
import { isBroken, notYetServing } from "../wording/verdict.ts";
import type { Block } from "./document.ts";
import { isOver, stepItems, whenAndSince } from "./sections/account.ts";
import { titleOf } from "./sections/when.ts";
import { renderText, type TextOptions } from "./text.ts";

function blocksOf(diagnosis: Diagnosis): Block[] {
  const { verdict, members, status } = diagnosis;
  if (!verdict) {
    const sentences = isBroken(status) ? [status.summary] : [quietSummary(members), ...members.flatMap(notYetServing)];
    return sentences.map((text, place) =>
      place === 0 ? { type: "heading", level: 3, text } : { type: "paragraph", text },
    );
  }
  const { severity, incident } = verdict;
  const { worst } = incident;
  const isPast = isOver(diagnosis, incident);
  const steps = isPast && isMended(diagnosis, worst) ? [] : stepsOf(worst);
  return [
    {
      type: "heading",
      level: 3,
      text: `${severity.toUpperCase()}: ${titleOf(worst)}${isPast ? ", earlier" : ""}`,
      severity,
    },
    { type: "paragraph", text: incidentSummary(incident) },
    whenAndSince(diagnosis, incident, status),
    { type: "list", isNumbered: true, items: stepItems(steps) },
  ];
}

/** What stays in the scrollback when the screen closes: the verdict on everything that was read, and how it ended. */
export function exitSummary(diagnosis: Diagnosis, options: TextOptions): string {
  return renderText(blocksOf(diagnosis), options);
}
