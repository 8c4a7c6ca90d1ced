import { gap, type Line, paragraph, span } from "../line.ts";
import type { Scene } from "../scene.ts";

/** What is wrong with the input itself. It goes above everything, as it changes what the silence below means. */
export function alertLines({ snapshot: { status }, size }: Scene, maxRows: number): Line[] {
  if (status.mode !== "live") return [];
  const alerts = [
    ...status.sources.flatMap(({ status: source }) => {
      if (source.state === "waiting") return { word: "WAITING", style: "warning", text: source.message } as const;
      return "message" in source
        ? ({ word: ` ${source.state.toUpperCase()} `, style: "failureBadge", text: source.message } as const)
        : [];
    }),
    ...status.metricsNotes.map(
      (note) => ({ word: "METRICS", style: "warning", text: note.replace(/^Metrics /, "") }) as const,
    ),
  ];
  const rowsEach = Math.max(1, Math.floor(maxRows / alerts.length));
  return alerts
    .flatMap(({ word, style, text }) => paragraph(text, size.width, "plain", [span(word, style), gap(1)], rowsEach))
    .slice(0, maxRows);
}
