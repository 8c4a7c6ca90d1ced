import { stepsOf } from "../advice/index.ts";
import type { Diagnosis } from "../diagnose/diagnose.ts";
import type { State } from "../store/state.ts";
import { DO_NOT_TELL, doubtSentences } from "../wording/doubts.ts";
import { incidentSummary, isMended, quietSummary } from "../wording/incidents.ts";
import { isBroken, isHarmless, verdictDoubts } from "../wording/verdict.ts";
import type { Block } from "./document.ts";
import { isOver, stepItems, whenAndSince } from "./sections/account.ts";
import { titleOf } from "./sections/when.ts";
import { renderText, type TextOptions } from "./text.ts";

function blocksOf(state: State, diagnosis: Diagnosis): Block[] {
  const { verdict, members, status } = diagnosis;
  const doubts = verdictDoubts(state, diagnosis);
  if (!verdict || (doubts.length > 0 && isHarmless(diagnosis))) {
    const opening = isBroken(status)
      ? status.summary
      : doubts.length > 0
        ? `UNCLEAR: ${DO_NOT_TELL}`
        : quietSummary(members);
    const sentences = [opening, ...doubtSentences(doubts)];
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
export function exitSummary(state: State, diagnosis: Diagnosis, options: TextOptions): string {
  return renderText(blocksOf(state, diagnosis), options);
}
