import { Box, Transform } from "ink";
import { createContext, type ReactElement, useContext } from "react";
import type { Appearance } from "../../text/style.ts";
import { type Line, render } from "../line.ts";
import type { Size } from "../scene.ts";

export const AppearanceContext = createContext<Appearance>({ color: true, ascii: false });

/**
 * A block of lines, cut to its size. Ink keeps every string that it measures for ever, so it is given a placeholder
 * that never changes, and the real text comes in through the transform.
 */
export function Lines({ lines, width, height }: Size & { readonly lines: readonly Line[] }): ReactElement | null {
  const appearance = useContext(AppearanceContext);
  if (height <= 0 || width <= 0) return null;
  return (
    <Box width={width} height={height} flexShrink={0}>
      <Transform transform={(_placeholder, row) => render(lines[row] ?? [], width, appearance)}>
        {`${".\n".repeat(height - 1)}.`}
      </Transform>
    </Box>
  );
}
