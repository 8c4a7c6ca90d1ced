import { Box } from "ink";
import type { ReactElement } from "react";
import { footerLine } from "../chrome/footer.ts";
import { waitingLines } from "../chrome/waiting.ts";
import { COLUMN_GAP } from "../layout.ts";
import type { Plan } from "../plan.ts";
import { Lines } from "./Lines.tsx";
import { ListView } from "./ListView.tsx";
import { PaneView } from "./PaneView.tsx";

function Body({ plan }: { readonly plan: Plan }): ReactElement | ReactElement[] {
  const { bands, list, index, body, scene } = plan;
  if (!bands)
    return list ? (
      <ListView list={list} index={index} hasFocus {...body} />
    ) : (
      <Lines lines={waitingLines(scene)} {...body} />
    );
  return bands.map((band) => (
    <Box key={band[0]?.[0]?.panes.join()} columnGap={COLUMN_GAP} flexShrink={0}>
      {band.map((stack) => (
        <Box key={stack[0]?.panes.join()} flexDirection="column">
          {stack.map((slot) => (
            <PaneView key={slot.panes.join()} plan={plan} slot={slot} />
          ))}
        </Box>
      ))}
    </Box>
  ));
}

export function Screen({ plan }: { readonly plan: Plan }): ReactElement {
  const { width } = plan.body;
  return (
    <Box flexDirection="column" width={width}>
      <Lines lines={plan.top} width={width} height={plan.top.length} />
      <Body plan={plan} />
      <Lines lines={[footerLine(plan)]} width={width} height={1} />
    </Box>
  );
}
