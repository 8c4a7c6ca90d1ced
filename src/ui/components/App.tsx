import { useInput } from "ink";
import { type ReactElement, useEffect, useReducer, useRef } from "react";
import type { LeaseDeadline } from "../../diagnose/impact.ts";
import type { Session } from "../../playback/session.ts";
import type { Appearance } from "../../text/style.ts";
import { paced } from "../paced.ts";
import { type Plan, planOf } from "../plan.ts";
import { keyNames, press } from "../press.ts";
import { type Size, sceneOf } from "../scene.ts";
import { FIRST_VIEW } from "../view.ts";
import { AppearanceContext } from "./Lines.tsx";
import { Screen } from "./Screen.tsx";

export interface AppProps {
  readonly session: Pick<Session, "subscribe" | "snapshot" | "command">;
  readonly size: Size;
  readonly appearance: Appearance;
  readonly deadline: LeaseDeadline;
  readonly hasKeyboard: boolean;
  readonly onProgram: (request: "quit" | "suspend") => void;
}

/** Short enough that a new line is on screen in a quarter of a second, however many arrive. */
const FRAME_EVERY_MS = 200;

export function App({ session, size, appearance, deadline, hasKeyboard, onProgram }: AppProps): ReactElement {
  const [, redraw] = useReducer((frames: number) => frames + 1, 0);
  // A ref, because several keys can arrive before the next render, and each acts on the outcome of the last.
  const view = useRef(FIRST_VIEW);
  const plan = (): Plan => planOf(sceneOf(session.snapshot(), view.current, size, deadline));

  useEffect(() => {
    const frames = paced(redraw, FRAME_EVERY_MS);
    const unsubscribe = session.subscribe(frames.request);
    return () => {
      unsubscribe();
      frames.cancel();
    };
  }, [session]);

  useInput(
    (input, key) => {
      for (const name of keyNames(input, key)) {
        const outcome = press(plan(), name);
        view.current = { ...view.current, notice: null, ...outcome.view };
        if (outcome.command) session.command(outcome.command);
        if (outcome.program) onProgram(outcome.program);
      }
      redraw();
    },
    { isActive: hasKeyboard },
  );

  return (
    <AppearanceContext value={appearance}>
      <Screen plan={plan()} />
    </AppearanceContext>
  );
}
