import { maxBy, once } from "es-toolkit";
import type { Diagnosis } from "../../diagnose/diagnose.ts";
import type { LeaseDeadline } from "../../diagnose/impact.ts";
import type { Incident } from "../../diagnose/incidents.ts";
import { controlPlaneSteps } from "../../diagnose/kubernetes/start-up.ts";
import type { OtherMessage } from "../../diagnose/members/other-messages.ts";
import { otherMessagesOf } from "../../diagnose/members/other-messages.ts";
import type { Status } from "../../diagnose/status.ts";
import type { Finding } from "../../diagnose/types.ts";
import type { Snapshot } from "../../playback/session.ts";
import { isDataOnly, type Writes, writesIn } from "../../store/data/writes.ts";
import { type Run, wasServing } from "../../store/process/runs.ts";
import type { Member } from "../../store/selectors/members.ts";
import { lastLineMs } from "../../store/selectors/members.ts";
import { latencyIn, type Period } from "../../store/selectors/windows.ts";
import { MINUTE_MS, NO_TIME, SECOND_MS } from "../../text/format.ts";
import type { Present } from "../../wording/time.ts";
import type { View } from "./view.ts";
import { isHistoryOnly, type Window, windowOf } from "./window.ts";

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** A snapshot as narrowed by the view: what every pane draws from. */
export interface Scene extends Present {
  readonly diagnosis: Diagnosis;
  readonly view: View;
  readonly size: Size;
  readonly deadline: LeaseDeadline;
  /** The chosen member, or all. */
  readonly members: readonly Member[];
  /** Of the clusters that those belong to: a member's trouble may lie with its peers. */
  readonly incidents: readonly Incident[];
  readonly findings: readonly Finding[];
  readonly health: Status;
  /** Worked out only for the frames that show them. */
  readonly otherMessages: () => OtherMessage[];
  readonly writes: () => Writes | null;
  readonly window: Window;
  /** The member whose start-up takes the place of the chart. */
  readonly starting: Member | undefined;
  /** While nothing happens, two scenes with the same key are not worth drawing apart. */
  readonly calmKey: string | null;
}

export function slowIn(members: readonly Member[], period: Period): { readonly count: number; readonly maxMs: number } {
  const { reads, writes } = latencyIn(members, period, 1);
  return { count: reads.extent.count + writes.extent.count, maxMs: Math.max(reads.extent.maxMs, writes.extent.maxMs) };
}

/** etcd serves within moments of having a leader, or says why not. If it runs on, the line that said so was lost. */
const SERVES_WITHIN_MS = 10_000;

function isStillStarting(run: Run): boolean {
  const hasRunOn = run.leaderMs !== null && (run.leaderMs === NO_TIME || run.lastMs - run.leaderMs > SERVES_WITHIN_MS);
  return !wasServing(run) && (run.blocked !== null || !hasRunOn);
}

/** No member is serving. Unless they failed to start, a chart with something on it stays: it may show why. */
function startingMember(members: readonly Member[], window: Window): Member | undefined {
  const runs = members.map((member) => member.runs.at(-1));
  if (!runs.every((run) => run?.sawStart && (run.end || isStillStarting(run)))) return undefined;
  if (runs.some((run) => run && (wasServing(run) || !run.end)) && slowIn(members, window).count > 0) return undefined;
  return members.toSorted((a, b) => b.lastMs - a.lastMs)[0];
}

/** kubeadm gives the control plane four minutes to come up. */
const CONTROL_PLANE_WAIT_MS = 5 * MINUTE_MS;

/** etcd serves from a new data folder, and the components that `kubeadm init` starts next are not up yet. */
function memberAwaitingKubernetes(
  { state, diagnosis }: Snapshot,
  members: readonly Member[],
  window: Window,
): Member | undefined {
  const waiting = members.find((member) => {
    const run = member.runs.at(-1);
    if (!run?.isFresh || diagnosis.nowMs - run.first.atMs > CONTROL_PLANE_WAIT_MS) return false;
    return controlPlaneSteps(state, member, diagnosis.members).some(({ isReached }) => !isReached);
  });
  return waiting && slowIn(members, window).count === 0 ? waiting : undefined;
}

/** Long enough to read the checklist, and the time that each step took. */
const CHECKLIST_STAYS_MS = 20 * SECOND_MS;

/** Every member has just started, and the last step of the checklist was reached a moment ago. */
function memberJustStarted(
  snapshot: Snapshot,
  members: readonly Member[],
  window: Window,
  nowMs: number,
): Member | undefined {
  const doneMs = (member: Member): number => {
    const run = member.runs.at(-1);
    if (!run?.sawStart || run.end || run.servingMs === null) return NO_TIME;
    const later = run.isFresh ? controlPlaneSteps(snapshot.state, member, snapshot.diagnosis.members) : [];
    const isAwaited = nowMs - run.first.atMs <= CONTROL_PLANE_WAIT_MS + CHECKLIST_STAYS_MS;
    return Math.max(run.servingMs, ...(isAwaited ? later.map(({ atMs }) => atMs ?? NO_TIME) : []));
  };
  const isJustDone = !isHistoryOnly(snapshot) && members.every((member) => nowMs - doneMs(member) < CHECKLIST_STAYS_MS);
  return isJustDone && slowIn(members, window).count === 0 ? maxBy(members, doneMs) : undefined;
}

const CALM_AFTER_MS = 15 * SECOND_MS;
const CALM_STEP_MS = 10 * SECOND_MS;

/** While nothing happens, time moves in steps, so that ages and charts do not cost a frame at each sample. Else null. */
function calmNowMs(
  { status, diagnosis: { nowMs, members, findings }, state, openedMs }: Snapshot,
  view: View,
): number | null {
  // The first measurements of a watch are news too.
  const silentMs =
    nowMs -
    Math.max(lastLineMs(members), status.mode === "live" && status.hasMetrics ? (openedMs ?? NO_TIME) : NO_TIME);
  const isCalm =
    silentMs > CALM_AFTER_MS && findings.every(({ endMs, ongoing }) => !ongoing && nowMs - endMs > CALM_AFTER_MS);
  const showsEachSample = view.tab === "Load" || view.tab === "Data";
  if (!isCalm || members.length === 0 || status.mode !== "live" || showsEachSample || state.range.untilMs !== null)
    return null;
  return nowMs - ((silentMs - CALM_AFTER_MS) % CALM_STEP_MS);
}

export function sceneOf(snapshot: Snapshot, chosenView: View, size: Size, deadline: LeaseDeadline): Scene {
  const { diagnosis } = snapshot;
  // With no log and no metrics, the first view has nothing to show.
  const view: View =
    chosenView.tab === "Now" && isDataOnly(diagnosis.members) ? { ...chosenView, tab: "Data" } : chosenView;
  const chosen = diagnosis.members.find(({ key }) => key === view.member);
  const members = chosen ? [chosen] : diagnosis.members;
  const { incidents, status: health } =
    diagnosis.clusters.find((cluster) => chosen && cluster.members.includes(chosen)) ?? diagnosis;
  const calmMs = calmNowMs(snapshot, view);
  const nowMs = calmMs ?? diagnosis.nowMs;
  const window = windowOf(snapshot, members, view.window, nowMs);
  const starting =
    startingMember(members, window) ??
    memberAwaitingKubernetes(snapshot, members, window) ??
    memberJustStarted(snapshot, members, window, nowMs);
  return {
    snapshot,
    diagnosis,
    isLocalTime: view.isLocalTime,
    view,
    size,
    deadline,
    nowMs,
    members,
    health,
    otherMessages: once(() => otherMessagesOf({ members, findings: diagnosis.findings })),
    writes: once(() => writesIn(snapshot.state, members, window.name === "all" ? null : window)),
    incidents,
    findings: incidents.flatMap(({ occurrences }) => occurrences).sort((a, b) => a.startMs - b.startMs),
    window,
    starting,
    calmKey:
      calmMs === null
        ? null
        : JSON.stringify([Math.round(calmMs), snapshot.state.input.lines, snapshot.status, health.summary]),
  };
}

/** Figures from half of a log would be wrong, so there are none until its history has been read. */
export function isReady({ snapshot: { status, openedMs }, members }: Scene): boolean {
  const isLoading =
    status.mode === "live" && openedMs === null && status.sources.some(({ status }) => status.state === "loading");
  return members.length > 0 && !isLoading;
}
