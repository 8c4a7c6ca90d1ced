import { maxBy } from "es-toolkit";
import { urgencyOf } from "../../diagnose/incidents.ts";
import type { Companion } from "../../playback/live/live-session.ts";
import type { Snapshot } from "../../playback/session.ts";
import { AlertTracker } from "../../report/alerts.ts";
import { SECOND_MS } from "../../text/format.ts";
import type { Terminal } from "../terminal/terminal.ts";

/** One fault often opens several incidents within seconds. */
const BELL_REST_MS = 30 * SECOND_MS;

/** Only etcdscope's own words, as some terminals can be made to type their title back. */
function titleOf({ status, diagnosis, openedMs }: Snapshot): string {
  if (status.mode !== "live" || openedMs === null) return "etcdscope";
  const harmful = diagnosis.findings.filter(({ ongoing, severity }) => ongoing && severity !== "info");
  const cause = maxBy(harmful, urgencyOf)?.kind.title;
  const isBlind = status.sources.some((source) => source.status.state !== "following");
  const state = isBlind && !cause ? "unknown" : diagnosis.status.state;
  return `${state.toUpperCase()}${cause ? `: ${cause}` : ""} - etcdscope`;
}

/** Keeps the window's title on the state, and rings its bell for new trouble, for a watch in a tab that is not in front. */
export function attentionOf(terminal: Terminal): Companion {
  const alerts = new AlertTracker();
  let rangAt = Number.NEGATIVE_INFINITY;
  return {
    notices: [],
    look(snapshot) {
      terminal.setTitle(titleOf(snapshot));
      const isNews = alerts.update(snapshot).some(({ change }) => change === "opened" || change === "blind");
      if (!isNews || performance.now() - rangAt < BELL_REST_MS) return;
      rangAt = performance.now();
      terminal.ring();
    },
  };
}
