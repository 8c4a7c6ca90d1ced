import { type RefObject, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Session } from "../../playback/session.ts";
import { looksTheSame, type Previous, type ScreenData } from "../layouts/screen-data.ts";
import { paced } from "./paced.ts";

/** However many lines arrive, a new one is on screen in about this time. */
const FRAME_EVERY_MS = 200;
/** In a storm the charts go through thousands of requests. They may take this share of the time, or lag by this much. */
const WHOLE_FRAME_SHARE = 0.01;
const MAX_LAG_MS = 1000;

/**
 * What `select` gives, kept up to date as the session changes. Ink draws every cell of every frame, so a change in the
 * session that changes nothing on the screen does not reach React at all, but only `latest`.
 */
export function useScreenData(
  session: Pick<Session, "subscribe">,
  latest: RefObject<ScreenData | null>,
  select: (previous?: Previous) => ScreenData,
): ScreenData {
  const first = useMemo(() => select(), [select]);
  const [later, setLater] = useState<{ readonly select: unknown; readonly data: ScreenData } | null>(null);
  const data = later?.select === select ? later.data : first;
  useLayoutEffect(() => {
    latest.current = data;
  }, [latest, data]);
  const wholeDueAt = useRef(0);
  /** Returns false if some panes may have been left as they were. */
  const refresh = useEffectEvent((): boolean => {
    const startedAt = performance.now();
    const isWhole = startedAt >= wholeDueAt.current;
    const before = latest.current ?? data;
    const next = select({ data: before, isWhole });
    if (isWhole)
      wholeDueAt.current = startedAt + Math.min(MAX_LAG_MS, (performance.now() - startedAt) / WHOLE_FRAME_SHARE);
    latest.current = next;
    if (!looksTheSame(next, before)) setLater({ select, data: next });
    return isWhole;
  });
  useEffect(() => {
    const frames = paced(() => {
      if (!refresh()) frames.request();
    }, FRAME_EVERY_MS);
    const unsubscribe = session.subscribe((isRoutine) => {
      if (!isRoutine || !latest.current?.context.scene.calmKey) frames.request();
    });
    // The session may have changed between the first render and this effect.
    frames.request();
    return () => {
      unsubscribe();
      frames.cancel();
    };
  }, [session, latest]);
  return data;
}
