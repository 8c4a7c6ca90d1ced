import { uniqBy } from "es-toolkit";
import type { Incident } from "../../diagnose/incidents.ts";
import { clip } from "../../text/safe.ts";
import { evidenceInWords } from "../../wording/evidence.ts";
import type { Block } from "../document.ts";
import { evidenceJson } from "../json.ts";
import { titleOf } from "./when.ts";

const MAX_LINE_LENGTH = 500;

/** Files are named from where their paths begin to differ. */
export function placeShortener(sources: readonly string[]): (source: string) => string {
  const folders = sources.filter((source) => !source.includes("://")).map((source) => source.split("/").slice(0, -1));
  const [first = []] = folders;
  const differsAt = first.findIndex((part, index) => folders.some((other) => other[index] !== part));
  const common = first
    .slice(0, differsAt < 0 ? first.length : differsAt)
    .map((part) => `${part}/`)
    .join("");
  // A pod's folder ends in a UID that nobody reads.
  return (source) =>
    (source.startsWith(common) ? source.slice(common.length) : source).replace(
      /(?<=_[0-9a-f]{4})[0-9a-f-]{28,32}(?=\/)/,
      "…",
    );
}

export function evidenceOf({ worst, kubernetes }: Incident, limit: number, shorten: (source: string) => string): Block {
  const lines = [
    ...evidenceJson(worst.evidence).slice(0, limit),
    ...evidenceJson(kubernetes.flatMap(({ evidence }) => evidence.slice(0, 1)).slice(0, Math.min(3, limit))),
  ];
  return {
    type: "lines",
    title: titleOf(worst),
    lines: uniqBy(
      lines.map((line) => ({
        place: "line" in line ? `${shorten(line.source)}:${line.line}` : shorten(line.source),
        text: clip("line" in line ? evidenceInWords(worst, line) : line.text, MAX_LINE_LENGTH),
      })),
      ({ text }) => text,
    ),
  };
}
