import { PANES, type PaneId } from "../panes/index.ts";
import { isReady, type Scene } from "../scene/scene.ts";
import { TABS, type Tab } from "../scene/view.ts";

/** Panes across the whole width, and under them two columns of panes. A narrow screen has no columns. */
export interface Arrangement<Pane> {
  readonly top: readonly Pane[];
  readonly left: readonly Pane[];
  readonly right: readonly Pane[];
}

const WIDE = { width: 120, height: 28 };

function stacked(...top: PaneId[]): Arrangement<PaneId> {
  return { top, left: [], right: [] };
}

function hasOtherMessages(scene: Scene): boolean {
  return scene.view.tab !== "Log" || scene.otherMessages().length > 0;
}

export function panesOf(scene: Scene, tab: Tab): Arrangement<PaneId> {
  const { size, starting } = scene;
  const { kubernetes } = scene.snapshot.state;
  const isWide = size.width >= WIDE.width && size.height >= WIDE.height;
  if (!isReady(scene)) return stacked("waiting");
  switch (tab) {
    case "Now": {
      const top = ["status", "raft", starting ? "startup" : "latency"] as const;
      if (!isWide) return stacked(...top, starting ? "events" : "keys");
      return starting
        ? { top, left: ["events"], right: ["incidents", "keys"] }
        : { top, left: ["keys"], right: ["incidents", "events"] };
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
