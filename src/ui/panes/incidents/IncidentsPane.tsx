import { clamp } from "es-toolkit";
import type { ReactElement } from "react";
import type { Incident } from "../../../diagnose/incidents.ts";
import { rankOf, type Severity } from "../../../diagnose/types.ts";
import { NO_TIME, plural } from "../../../text/format.ts";
import { withShortNames } from "../../../wording/member-name.ts";
import { ago, inZone, isIncidentCurrent } from "../../../wording/time.ts";
import { ListPane, type ListProps } from "../../components/ListPane.tsx";
import type { Column } from "../../components/Table.tsx";
import { dim, SEVERITY_TONE } from "../../components/tones.ts";
import { filtered, listOf } from "../../scene/cursor.ts";
import { didHarm, firstCommand } from "../../scene/leading.ts";
import type { Scene } from "../../scene/scene.ts";
import { definePane } from "../define-pane.ts";

export interface IncidentRow {
  /** "now", or how long ago it ended. */
  readonly when: string;
  readonly severity: Severity;
  /** A clean stop does no harm as such, but is no blip while the member stays away. */
  readonly isStillStopped?: boolean;
  readonly title: string;
  readonly member: string;
  readonly occurrences: number;
  readonly summary: string;
}

export interface IncidentsProps extends ListProps<IncidentRow> {
  readonly occurrences: number;
  readonly hasMoreToPlay: boolean;
}

const SEVERITY_WORD = { info: "blip", warning: "WARN", critical: "CRIT" } as const;

const COLUMNS: readonly Column<IncidentRow>[] = [
  { head: "", align: "right", cell: ({ when }) => ({ text: when, tone: when === "now" ? "bold" : "dim" }) },
  {
    head: "",
    cell: ({ severity, isStillStopped }) => ({
      text: isStillStopped ? "down" : SEVERITY_WORD[severity],
      tone: SEVERITY_TONE[severity],
    }),
  },
  {
    head: "",
    cell: ({ title, severity, occurrences }) => [
      { text: title, tone: severity === "info" ? "plain" : "bold" },
      dim(occurrences > 1 ? `, ${occurrences} times` : ""),
    ],
  },
  { head: "", cell: ({ member }) => ({ text: member }), maxWidth: 20, dropOrder: 1 },
  { head: "", cell: ({ summary }) => dim(summary), growsFrom: 24, dropOrder: 2 },
];

export function IncidentsPane({ occurrences, hasMoreToPlay, ...listProps }: IncidentsProps): ReactElement {
  return (
    <ListPane
      {...listProps}
      title="incidents"
      notes={[
        occurrences > 0 ? `${plural(occurrences, "occurrence")} ${hasMoreToPlay ? "so far" : "in the log"}` : null,
      ]}
      columns={COLUMNS}
      empty={hasMoreToPlay ? "none so far" : "none in this log"}
    />
  );
}

/** What is going on first, the gravest on top, and then the newest; those that did no harm come last. */
export function listedIncidents(scene: Scene): Incident[] {
  const sorted = scene.incidents.toSorted(
    (a, b) =>
      Number(didHarm(b)) - Number(didHarm(a)) ||
      Number(isIncidentCurrent(scene, b)) - Number(isIncidentCurrent(scene, a)) ||
      (isIncidentCurrent(scene, a) ? rankOf(b.severity) - rankOf(a.severity) : 0) ||
      b.endMs - a.endMs,
  );
  return filtered(
    sorted,
    scene.view.filters.incidents ?? "",
    ({ severity, worst }) => `${severity} ${worst.cause} ${worst.kind.title} ${worst.summary}`,
  );
}

export const incidentsPane = definePane({
  title: "incidents",
  isList: true,
  rows: ({ incidents: { length }, size }) => [1, clamp(length, 1, 3), clamp(length, 1, Math.ceil(size.height / 5))],
  select(scene, slot) {
    const { status } = scene.snapshot;
    const { list, cursor } = listOf(
      {
        entries: listedIncidents(scene),
        idOf: ({ key }) => key,
        rowOf: (incident): IncidentRow => ({
          when: isIncidentCurrent(scene, incident)
            ? "now"
            : incident.endMs <= NO_TIME
              ? ""
              : ago(scene, incident.endMs),
          severity: incident.severity,
          isStillStopped: !didHarm(incident) && incident.ongoing && incident.worst.kind.isAbsence,
          title: incident.worst.kind.title,
          member: withShortNames(scene.diagnosis, incident.worst.subject?.label ?? ""),
          occurrences: incident.occurrences.length,
          summary: inZone(scene, withShortNames(scene.diagnosis, incident.worst.summary), incident.worst.startMs),
        }),
        itemOf: ({ worst }) => ({
          page: { kind: "incident", finding: worst },
          lines: () => worst.evidence,
          copy: firstCommand(worst),
        }),
      },
      slot,
      slot.height,
    );
    const hasMoreToPlay = status.mode === "replay" && status.phase !== "ended";
    return { cursor, props: { list, filter: slot.filter, occurrences: scene.findings.length, hasMoreToPlay } };
  },
  Component: IncidentsPane,
});
