import { sum } from "es-toolkit";
import { type Frame, frameRows, innerWidth } from "../components/Pane.tsx";
import { ANY_NUMBER, type Rows } from "../panes/define-pane.ts";
import { PANES, type PaneId } from "../panes/index.ts";
import type { Scene, Size } from "../scene/scene.ts";
import { type Arrangement, panesOf } from "./tabs.ts";

export interface Placed {
  readonly id: PaneId;
  readonly frame: Frame;
}

const LEFT_SHARE = 0.6;
const PRIORITY: readonly string[] = Object.keys(PANES);
/** The least height of a screen on which every pane has a box, and of one on which the status has. */
const BOXES_FROM = 34;
const STATUS_BOX_FROM = 16;

export function hasBoxes({ height }: Size): boolean {
  return height >= BOXES_FROM;
}

/** In order, each gets its least if that fits, then its good height, then its most. What is left goes to the last that has any. */
function shareRows(wishes: readonly Rows[], height: number): number[] {
  const given = wishes.map(() => 0);
  const spare = (): number => height - sum(given);
  for (const [place, [least]] of wishes.entries())
    given[place] = least <= spare() || place === 0 ? Math.min(least, spare()) : 0;
  for (const step of [1, 2] as const)
    for (const [place, wish] of wishes.entries()) {
      const rows = given[place] ?? 0;
      if (rows > 0 && wish[step] !== ANY_NUMBER) given[place] = Math.min(Math.max(rows, wish[step]), rows + spare());
    }
  const growing = wishes.findIndex(([, , most], place) => most === ANY_NUMBER && given[place]);
  const filler = growing < 0 ? given.findLastIndex(Boolean) : growing;
  return given.with(filler, (given[filler] ?? 0) + spare());
}

export function place(scene: Scene, focus: PaneId, body: Size): Arrangement<Placed> {
  const { top, left, right } = panesOf(scene, scene.view.tab);
  const isBoxed = (id: PaneId): boolean =>
    hasBoxes(scene.size) || ((id === "status" || id === "database") && scene.size.height >= STATUS_BOX_FROM);
  const wishOf = (id: PaneId, width: number): Rows => {
    const [least, good, most] = PANES[id].rows(scene, innerWidth(width, isBoxed(id)));
    const edges = frameRows(isBoxed(id));
    return [least + edges, good + edges, most + edges];
  };
  // A pane that the user has moved to comes next after the status and the members.
  const rank = (id: PaneId): number =>
    id === scene.view.focus ? Math.min(PRIORITY.indexOf(id), PRIORITY.indexOf("raft") + 0.5) : PRIORITY.indexOf(id);
  /** `below` is the wish of what stands under the stack. */
  const stack = (ids: readonly PaneId[], { width, height }: Size, below: Rows[] = []): Placed[] => {
    const ranked = ids.toSorted((a, b) => rank(a) - rank(b));
    const heights = shareRows([...ranked.map((id) => wishOf(id, width)), ...below], height);
    return ids
      .map((id) => ({
        id,
        frame: { width, height: heights[ranked.indexOf(id)] ?? 0, isBoxed: isBoxed(id), hasFocus: id === focus },
      }))
      .filter(({ frame }) => frame.height > 0);
  };
  if (left.length === 0) return { top: stack(top, body), left: [], right: [] };
  const leftWidth = Math.round(body.width * LEFT_SHARE);
  const rightWidth = body.width - leftWidth - (hasBoxes(scene.size) ? 0 : 1);
  const least = sum(right.map((id) => wishOf(id, rightWidth)[0]));
  const above = stack(top, body, [[least, Math.max(least, Math.floor(body.height * 0.3)), ANY_NUMBER]]);
  const height = body.height - sum(above.map(({ frame }) => frame.height));
  return {
    top: above,
    left: stack(left, { width: leftWidth, height }),
    right: stack(right, { width: rightWidth, height }),
  };
}
