import { sum } from "es-toolkit";
import { Box } from "ink";
import type { ReactElement } from "react";
import { printable } from "../../../text/safe.ts";
import { cutEnd, cutMiddle, widthOf } from "../../../text/width.ts";
import { wrapped } from "../../components/fit.ts";
import { LogText } from "../../components/LogText.tsx";
import { type Frame, innerSize, Pane } from "../../components/Pane.tsx";
import { Paragraph } from "../../components/Paragraph.tsx";
import type { Tone } from "../../components/tones.ts";
import { definePane } from "../define-pane.ts";
import { type Headline, type HeadlineRow, headlineOf } from "./headline.ts";

export interface StatusProps extends Headline {
  readonly frame: Frame;
}

/** Only what is happening now has a filled badge. */
const TONES: Readonly<Record<Headline["level"], readonly [badge: Tone, border: Tone]>> = {
  critical: ["failureBadge", "failure"],
  warning: ["warningBadge", "warning"],
  unknown: ["warning", "warning"],
  past: ["bold", "dim"],
  calm: ["bold", "dim"],
  ok: ["goodBadge", "good"],
};

/** The order in which rows are given a line. A label that comes again gets one more, if its text needs it. */
const ESSENTIAL: readonly HeadlineRow["label"][] = [
  "",
  "+",
  "Why",
  "Later",
  "Next",
  "Who",
  "Avoid",
  "Also",
  "Now",
  "Impact",
  "$",
  "",
  "+",
  "Why",
  "Next",
  "Avoid",
];
const LINE_ORDER: readonly HeadlineRow["label"][] = [
  ...ESSENTIAL,
  "Who",
  "Impact",
  "Why",
  "Next",
  "Avoid",
  "",
  "Impact",
];

function labelWidth({ label }: HeadlineRow, width: number): number {
  return label === "" || label === "+" ? 0 : width < 50 ? 6 : 8;
}

const CONNECTION_FLAGS = /(?: --(?:endpoints|cacert|cert|key)[= ]\S+)+/g;

/** Connection flags go first. A pipeline says what it does at its start, and a wrapped etcdctl at its end. */
function shortCommand(command: string, width: number): string {
  const whole = `$ ${printable(command)}`;
  if (widthOf(whole) <= width) return whole;
  const short = whole.replace(CONNECTION_FLAGS, " …");
  return /[|;] /.test(short) ? cutEnd(short, width) : cutMiddle(short, width, 0.3);
}

function linesFor(rows: readonly HeadlineRow[], width: number, height: number, order = LINE_ORDER): number[] {
  const wanted = rows.map((row) => wrapped(row.text, width - labelWidth(row, width)).length);
  const lines = rows.map(() => 0);
  for (const label of order) {
    const place = rows.findIndex((row) => row.label === label);
    const given = lines[place];
    if (given !== undefined && given < (wanted[place] ?? 0) && sum(lines) < height) lines[place] = given + 1;
  }
  return lines;
}

export function StatusPane({ frame, level, state, on, detail, rows, hints }: StatusProps): ReactElement {
  const { width, height } = innerSize(frame);
  const [badge, border] = TONES[level];
  const lines = linesFor(rows, width, height);
  const title = [
    {
      text: badge.endsWith("Badge") ? ` ${state} ` : `${state}${detail && !on ? ":" : ""}`,
      tone: badge,
    },
    {
      text: `${on ? ` on ${on},` : ""}${detail && ` ${detail}`}`,
      tone: level === "past" || level === "calm" ? "plain" : "bold",
    } as const,
  ];
  return (
    <Pane frame={frame} title={title} notes={hints} borderTone={border}>
      {rows.map((row, place) => {
        const { label, text, tone } = row;
        const indent = labelWidth(row, width);
        return (
          lines[place] !== 0 && (
            <Box key={label}>
              <Box width={indent} flexShrink={0}>
                <LogText tone="dim">
                  {label === "$" || indent === 0 ? "" : label === "Impact" && indent < 7 ? "Cost" : label}
                </LogText>
              </Box>
              <Paragraph width={width - indent} maxRows={lines[place]} tone={tone}>
                {label === "$" ? shortCommand(text, width - indent) : text}
              </Paragraph>
            </Box>
          )
        );
      })}
    </Pane>
  );
}

export const statusPane = definePane({
  title: "status",
  rows(scene, width) {
    const { rows } = headlineOf(scene);
    const limit = Math.max(2, Math.floor(scene.size.height / 3));
    const [good = 0, most = 0] = [ESSENTIAL, LINE_ORDER].map((order) => sum(linesFor(rows, width, limit, order)));
    return [Math.min(2, good), good, most];
  },
  select: (scene) => ({ props: headlineOf(scene) }),
  Component: StatusPane,
});
