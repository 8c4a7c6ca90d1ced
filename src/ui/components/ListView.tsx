import type { ReactElement } from "react";
import { titleLine } from "../chrome/title.ts";
import { drawList, type List } from "../list.ts";
import type { Size } from "../scene.ts";
import { Lines } from "./Lines.tsx";

interface Props extends Size {
  readonly list: List;
  readonly index: number;
  readonly hasFocus: boolean;
}

export function ListView({ list, index, hasFocus, width, height }: Props): ReactElement {
  const { lines, position } = drawList(list, index, hasFocus, width, height - 1);
  return (
    <Lines
      width={width}
      height={height}
      lines={[titleLine(list.title, [position, list.note], hasFocus, width), ...lines]}
    />
  );
}
