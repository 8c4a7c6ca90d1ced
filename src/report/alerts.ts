import { type Finding, rankOf, type Severity } from "../diagnose/types.ts";
import type { LiveStatus, Snapshot } from "../playback/session.ts";
import { MINUTE_MS, SECOND_MS } from "../text/format.ts";
import { IncidentTracker } from "./stream/incident-tracker.ts";

/** A change that someone who is not looking at the screen should hear of. */
export type Alert =
  | { readonly change: "opened" | "graver" | "ended"; readonly id: string; readonly finding: Finding }
  | { readonly change: "blind" | "back"; readonly id: string; readonly source: string; readonly summary: string };

/** ssh reconnects within a second or two of a passing drop, and then catches up. */
const BLIND_AFTER_MS = 5 * SECOND_MS;
/** Trouble whose last evidence is older than this when the watch starts is history, even if no line has ended it. */
const RECENT_MS = MINUTE_MS;

/** Picks the live changes of warnings and worse out of a watch's snapshots. */
export class AlertTracker {
  private readonly tracker = new IncidentTracker();
  /** By ID: the gravest that each incident which is going on has been. */
  private readonly standing = new Map<string, Severity>();
  /** The IDs of all that have been a warning or worse. */
  private readonly told = new Set<string>();
  private readonly blind = new Set<string>();
  private lastDiagnosis: Snapshot["diagnosis"] | null = null;

  update({ status, diagnosis, openedMs }: Snapshot): Alert[] {
    if (status.mode !== "live") return [];
    // One member's history without the others' would be misread.
    const isPartial = openedMs === null || status.sources.some((source) => source.status.state === "loading");
    const isNew = !isPartial && diagnosis !== this.lastDiagnosis;
    if (isNew) this.lastDiagnosis = diagnosis;
    const changes = isNew ? this.tracker.update(diagnosis.findings) : [];
    return [
      ...changes.flatMap(({ id, finding }) => this.alertOf(id, finding, openedMs ?? 0)),
      ...this.blindness(status),
    ];
  }

  private alertOf(id: string, finding: Finding, openedMs: number): Alert[] {
    const { severity, ongoing, endMs } = finding;
    const before = this.standing.get(id);
    if (before && !ongoing) {
      this.standing.delete(id);
      return [{ change: "ended", id, finding }];
    }
    if (finding.isPlanned || rankOf(severity) <= rankOf(before ?? "info")) return [];
    const isNew = !this.told.has(id);
    this.told.add(id);
    // One that came and went between two looks, or while a host was lost, is told once.
    if (!ongoing) return endMs >= openedMs && isNew ? [{ change: "ended", id, finding }] : [];
    this.standing.set(id, severity);
    if (before) return [{ change: "graver", id, finding }];
    return endMs >= openedMs - RECENT_MS ? [{ change: "opened", id, finding }] : [];
  }

  private blindness({ sources }: LiveStatus): Alert[] {
    return sources.flatMap(({ name, status, sinceMs }): Alert[] => {
      const about = { id: `source ${name}`, source: name };
      if (status.state === "disconnected" || status.state === "unreadable" || status.state === "ended") {
        if (this.blind.has(name) || Date.now() - sinceMs < BLIND_AFTER_MS) return [];
        this.blind.add(name);
        const why = status.state === "ended" ? `${name} has ended` : status.message;
        return [{ change: "blind", ...about, summary: `etcd's log is not being read: ${why}.` }];
      }
      const isBack = status.state === "following" && this.blind.delete(name);
      return isBack ? [{ change: "back", ...about, summary: `${name} is being read again.` }] : [];
    });
  }
}
