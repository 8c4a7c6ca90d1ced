import type { Line } from "../line.ts";
import type { List } from "../list.ts";
import type { Scene, Size } from "../scene.ts";

/** The content of a pane that has no selection. */
export interface Picture {
  readonly title: string;
  readonly note?: string;
  readonly lines: readonly Line[];
}

/** `size` is without the title, and for a list without the gutter. */
export type Pane =
  { readonly picture: (scene: Scene, size: Size) => Picture } | { readonly list: (scene: Scene, size: Size) => List };
