import type { Finding } from "../../diagnose/types.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import { PANES, type PaneId } from "../panes/index.ts";
import { ROOM_FOR_CHART } from "../panes/now/LatencyPane.tsx";
import { isReady, type Scene, slowIn } from "../scene/scene.ts";
import { TABS, type Tab } from "../scene/view.ts";

/** Panes across the whole width, and under them two columns of panes. A narrow screen has no columns. */
export interface Arrangement<Pane> {
  readonly top: readonly Pane[];
  readonly left: readonly Pane[];
  readonly right: readonly Pane[];
}

const MEASURED_FROM_WIDTH = 50;
const BOTH_KEY_PANES_FROM = 48;
const WIDE = { width: 120, height: 28 };

function stacked(...top: PaneId[]): Arrangement<PaneId> {
  return { top, left: [], right: [] };
}

function hasOtherMessages(scene: Scene): boolean {
  return scene.view.tab !== "Log" || scene.otherMessages().length > 0;
}

/** An incident of slow requests is going on, or its requests are still worth a look. */
function isSlownessShown(scene: Scene): boolean {
  const { members, window, findings } = scene;
  const isHarm = ({ severity, periods, endMs }: Finding): boolean =>
    severity !== "info" && periods.length > 0 && endMs >= window.fromMs;
  return findings.some(isHarm) || slowIn(members, window).maxMs >= SECOND_MS;
}

/** The log's chart would be a flat line, and the metrics have the true times. */
function showsMeasured(scene: Scene): boolean {
  const { members, window, size } = scene;
  const isMeasured = members.some(({ metrics }) => (metrics?.samples.at(-1)?.atMs ?? NO_TIME) > window.fromMs);
  return isMeasured && size.height >= ROOM_FOR_CHART && size.width >= MEASURED_FROM_WIDTH && !isSlownessShown(scene);
}

/** The slowest keys or the busiest, whichever say more now, and then the others if there is room. */
function keyPanes(scene: Scene): [PaneId, ...PaneId[]] {
  const { members, window, view } = scene;
  const writes = scene.writes();
  if (!writes || writes.source === "whole-wal") return ["keys"];
  const hasRoomForBoth = scene.size.height >= BOTH_KEY_PANES_FROM;
  if (view.focus === "keys" || isSlownessShown(scene)) return hasRoomForBoth ? ["keys", "busiest"] : ["keys"];
  return hasRoomForBoth && slowIn(members, window).count > 0 ? ["busiest", "keys"] : ["busiest"];
}

export function panesOf(scene: Scene, tab: Tab): Arrangement<PaneId> {
  const { size, starting } = scene;
  const { kubernetes } = scene.snapshot.state;
  const isWide = size.width >= WIDE.width && size.height >= WIDE.height;
  if (!isReady(scene)) return stacked("waiting");
  switch (tab) {
    case "Now": {
      const top = ["status", "raft", starting ? "startup" : showsMeasured(scene) ? "measured" : "latency"] as const;
      const keys = keyPanes(scene);
      if (!isWide) return stacked(...top, starting ? "events" : keys[0]);
      return starting
        ? { top, left: ["events"], right: ["incidents", keys[0]] }
        : { top, left: keys, right: ["incidents", "events"] };
    }
    case "Members":
      return kubernetes.components.length > 0
        ? stacked("members", "controlPlane", "leaders", "events")
        : stacked("members", "leaders", "events");
    case "Load": {
      const processes: PaneId[] = scene.members.some(({ host }) => host?.latest) ? ["processes"] : [];
      const clients: PaneId[] = kubernetes.calls.length > 0 ? ["clients"] : [];
      const isSplit = isWide && processes.length > 0 && clients.length > 0;
      return isSplit ? { top: ["load"], left: processes, right: clients } : stacked("load", ...processes, ...clients);
    }
    case "Incidents":
      return scene.incidents.length > 0 ? stacked("incidents", "preview") : stacked("incidents");
    case "Data":
      return scene.members.every(({ data }) => data?.isBackup)
        ? stacked("database", "stored")
        : stacked("database", "writes", "stored");
    case "Log":
      return hasOtherMessages(scene) ? stacked("log", "meaning", "messages") : stacked("log", "meaning");
  }
}

export interface TabStop {
  readonly tab: Tab;
  readonly pane: PaneId;
}

/** Each list of each view in turn, so that Tab alone reaches everything. */
export function tabStops(scene: Scene): TabStop[] {
  return TABS.flatMap((tab) => {
    const { top, left, right } = panesOf(scene, tab);
    const all = [...top, ...left, ...right];
    const lists = all.filter((id) => PANES[id].isList);
    return (lists.length > 0 ? lists : all.slice(0, 1)).map((pane) => ({ tab, pane }));
  });
}
