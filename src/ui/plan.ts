import { alertLines } from "./chrome/alerts.ts";
import { headerLine } from "./chrome/header.ts";
import { headlineLines } from "./chrome/headline.ts";
import type { Context } from "./key-table.ts";
import { type Band, layoutOf, type Slot, tabOrder } from "./layout.ts";
import type { Line } from "./line.ts";
import { filtered, GUTTER, type List, selectedIndex } from "./list.ts";
import { pageList } from "./pages/index.ts";
import { PANES } from "./panes/index.ts";
import { isReady, type Scene, type Size, slowIn } from "./scene.ts";
import type { PaneId } from "./view.ts";

/** How the screen is shared out, and what the keys act on. */
export interface Plan extends Context {
  readonly top: readonly Line[];
  readonly body: Size;
  /** Null while a page, or the wait for a log, fills the body. */
  readonly bands: readonly Band[] | null;
}

export function paneIn({ panes }: Slot, { focus }: Scene): PaneId {
  return panes.includes(focus) ? focus : (panes[0] ?? "keys");
}

export function listOf(scene: Scene, id: PaneId, { width, height }: Size): List | null {
  const pane = PANES[id];
  return "list" in pane
    ? filtered(pane.list(scene, { width: width - GUTTER, height: height - 1 }), scene.view.filters[id])
    : null;
}

export function planOf(scene: Scene): Plan {
  const { view, focus, size, members, snapshot } = scene;
  const opened = view.pages.at(-1);
  const ready = isReady(scene);
  const top = [headerLine(scene)];
  if (ready) top.push(...alertLines(scene, Math.max(1, Math.floor(size.height / 8))));
  if (ready && !opened) top.push(...headlineLines(scene, size.height < 16 || size.width >= 170 ? 2 : 3));
  const body = { width: size.width, height: Math.max(0, size.height - top.length - 1) };
  const hasMetrics = snapshot.status.mode === "live" && snapshot.status.hasMetrics;
  const needs = {
    members: members.length,
    isStarting: scene.starting !== undefined,
    hasMetrics,
    isQuiet:
      hasMetrics &&
      slowIn(members, scene.window).count === 0 &&
      members.some(({ metrics }) => metrics?.problem === null),
  };
  const bands = ready ? layoutOf(body, needs) : [];
  const common = { scene, top, body, tabOrder: ready ? tabOrder(bands) : [] };
  if (opened) {
    const list = pageList(scene, opened.page, size.width - GUTTER);
    return { ...common, bands: null, list, index: selectedIndex(list, opened.selected), height: body.height - 1 };
  }
  const slot = bands.flat(2).find(({ panes }) => panes.includes(focus));
  const list = slot ? listOf(scene, focus, slot) : null;
  return {
    ...common,
    bands: ready ? bands : null,
    list,
    index: list ? selectedIndex(list, view.selected[focus]) : 0,
    height: (slot?.height ?? 1) - 1,
  };
}
