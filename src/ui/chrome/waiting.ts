import { whyNoEtcdLines } from "../../playback/read-all.ts";
import type { LiveStatus } from "../../playback/session.ts";
import { formatAge, formatBytes } from "../../text/format.ts";
import { progressBar } from "../chart/bar.ts";
import { BLANK, gap, type Line, paragraph, span } from "../line.ts";
import type { Scene } from "../scene.ts";

function progressLine(share: number, width: number): Line {
  return [...progressBar(share, Math.min(40, width - 5)), span(` ${Math.floor(Math.min(1, share) * 100)}%`)];
}

function sourceLines(
  { snapshot }: Scene,
  { name, status, sinceMs }: LiveStatus["sources"][number],
  width: number,
): Line[] {
  switch (status.state) {
    case "loading":
      return [
        ...paragraph(`reading ${name}: ${formatBytes(status.doneBytes)}`, width),
        ...(status.totalBytes ? [progressLine(status.doneBytes / status.totalBytes, width)] : []),
      ];
    case "waiting":
      return [
        ...paragraph(`${status.message} (${formatAge(Date.now() - sinceMs)})`, width, "bold"),
        ...(status.hints.length === 0 ? paragraph("It is picked up as soon as it appears.", width, "dim") : [BLANK]),
        ...status.hints.flatMap((hint) => paragraph(hint, width, hint.startsWith(" ") ? "accent" : "warning")),
      ];
    case "unreadable":
    case "disconnected":
      return [[span(` ${status.state.toUpperCase()} `, "failureBadge")], ...paragraph(status.message, width)];
    default: {
      const isUnwritten = snapshot.state.input.lines === 0 && status.state === "following";
      return paragraph(
        isUnwritten
          ? `waiting for the first line in ${status.file}`
          : (whyNoEtcdLines(snapshot.state, name) ?? `no etcd line of ${name} is in the chosen time`),
        width,
      );
    }
  }
}

/** In place of the panes, until there is something to put in them. */
export function waitingLines(scene: Scene): Line[] {
  const { status } = scene.snapshot;
  const margin = scene.size.width >= 60 ? 2 : 0;
  const width = scene.size.width - 2 * margin;
  const lines =
    status.mode === "live"
      ? status.sources.flatMap((source) => [...sourceLines(scene, source, width), BLANK])
      : status.phase === "indexing"
        ? [
            ...paragraph(`reading ${status.name} once, to find its incidents`, width),
            progressLine(status.progress ?? 0, width),
          ]
        : paragraph(`no etcd line yet in ${status.name}`, width);
  return [...(scene.size.height >= 14 ? [BLANK] : []), ...lines.map((line) => [gap(margin), ...line])];
}
