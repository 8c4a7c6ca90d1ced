import type { ReactElement } from "react";
import { titleLine } from "../chrome/title.ts";
import type { Slot } from "../layout.ts";
import { selectedIndex } from "../list.ts";
import { PANES } from "../panes/index.ts";
import { listOf, type Plan, paneIn } from "../plan.ts";
import { Lines } from "./Lines.tsx";
import { ListView } from "./ListView.tsx";

export function PaneView({ plan, slot }: { readonly plan: Plan; readonly slot: Slot }): ReactElement | null {
  const { scene } = plan;
  const { width, height } = slot;
  const id = paneIn(slot, scene);
  const pane = PANES[id];
  const hasFocus = id === scene.focus;
  if ("picture" in pane) {
    const hasTitle = height > 1;
    const { title, note, lines } = pane.picture(scene, { width, height: height - Number(hasTitle) });
    return (
      <Lines
        width={width}
        height={height}
        lines={hasTitle ? [titleLine(title, [note], hasFocus, width), ...lines] : lines}
      />
    );
  }
  const list = hasFocus ? plan.list : listOf(scene, id, slot);
  return (
    list && (
      <ListView
        list={list}
        index={selectedIndex(list, scene.view.selected[id])}
        hasFocus={hasFocus}
        width={width}
        height={height}
      />
    )
  );
}
