import type { Incident } from "../diagnose/diagnose.ts";
import type { Finding } from "../diagnose/finding.ts";
import type { LeaseDeadline } from "../diagnose/impact.ts";
import type { Snapshot } from "../playback/session.ts";
import type { Member } from "../store/members.ts";
import { type Window, windowOf } from "./period.ts";
import type { View } from "./view.ts";

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** A snapshot as narrowed by the view: what every pane draws from. */
export interface Scene {
  readonly snapshot: Snapshot;
  readonly view: View;
  readonly size: Size;
  readonly deadline: LeaseDeadline;
  readonly nowMs: number;
  /** The chosen member, or all. */
  readonly members: readonly Member[];
  /** Of the clusters that those belong to: a member's trouble may lie with its peers. */
  readonly incidents: readonly Incident[];
  readonly findings: readonly Finding[];
  readonly window: Window;
}

export function sceneOf(snapshot: Snapshot, view: View, size: Size, deadline: LeaseDeadline): Scene {
  const { diagnosis } = snapshot;
  const chosen = diagnosis.members.find(({ key }) => key === view.member);
  const members = chosen ? [chosen] : diagnosis.members;
  const { incidents } = diagnosis.clusters.find((cluster) => chosen && cluster.members.includes(chosen)) ?? diagnosis;
  return {
    snapshot,
    view,
    size,
    deadline,
    nowMs: diagnosis.nowMs,
    members,
    incidents,
    findings: incidents.flatMap(({ occurrences }) => occurrences).sort((a, b) => a.startMs - b.startMs),
    window: windowOf(snapshot, members, view.window),
  };
}

/** Figures from half of a log would be wrong, so there are none until its history has been read. */
export function isReady({ snapshot: { status, openedMs }, members }: Scene): boolean {
  const isLoading =
    status.mode === "live" && openedMs === null && status.sources.some(({ status }) => status.state === "loading");
  return members.length > 0 && !isLoading;
}
