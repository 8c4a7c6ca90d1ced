import { Box } from "ink";
import type { ReactElement } from "react";
import { LogText } from "../components/LogText.tsx";
import type { Scene } from "../scene/scene.ts";

/** Something wrong with the input itself, which changes what silence on the screen means. */
export interface Notice {
  readonly word: string;
  readonly isFailure: boolean;
  readonly text: string;
}

export interface NoticesProps {
  /** Those that have a row. */
  readonly notices: readonly Notice[];
  readonly hidden: number;
}

export function Notices({ notices, hidden }: NoticesProps): ReactElement {
  return (
    <Box flexDirection="column" paddingX={1} flexShrink={0}>
      {notices.map(({ word, isFailure, text }, place) => (
        <Box key={place} columnGap={1}>
          <Box flexShrink={0}>
            <LogText tone={isFailure ? "failure" : "warning"}>{word}</LogText>
          </Box>
          <LogText>{text}</LogText>
          {hidden > 0 && place === notices.length - 1 && (
            <Box flexShrink={0}>
              <LogText tone="dim">{`+${hidden}: press ?`}</LogText>
            </Box>
          )}
        </Box>
      ))}
    </Box>
  );
}

const HOST_NOTE = /^Host (?=figures)/;

/** The gravest first. */
export function noticesOf({ snapshot: { status } }: Scene): Notice[] {
  if (status.mode !== "live") return [];
  const notices = [
    ...status.sources.flatMap(({ status: source }) =>
      "message" in source
        ? { word: source.state.toUpperCase(), isFailure: source.state !== "waiting", text: source.message }
        : [],
    ),
    ...status.metricsNotes.map((note) => ({ word: "METRICS", isFailure: false, text: note.replace(/^Metrics /, "") })),
    ...status.notes.map((text) => ({
      word: HOST_NOTE.test(text) ? "HOST" : "NOTE",
      isFailure: false,
      text: text.replace(HOST_NOTE, ""),
    })),
  ];
  return notices.sort((a, b) => Number(b.isFailure) - Number(a.isFailure));
}

/** However many there are, they get a row or two. The help has them all in full. */
export function selectNotices(scene: Scene): NoticesProps {
  // Some host figures are always missing without root, which matters only beside the others.
  const all = noticesOf(scene).filter(({ word }) => word !== "HOST" || scene.view.tab === "Load");
  const notices = all.slice(0, scene.size.height >= 30 ? 2 : 1);
  return { notices, hidden: all.length - notices.length };
}
