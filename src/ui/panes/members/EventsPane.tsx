import type { ReactElement } from "react";
import { isOfMembership } from "../../../wording/events.ts";
import { nameOf } from "../../../wording/member-name.ts";
import { stamp } from "../../../wording/time.ts";
import { ListPane, type ListProps } from "../../components/ListPane.tsx";
import type { Column } from "../../components/Table.tsx";
import { dim, type Phrase } from "../../components/tones.ts";
import { filtered, lineId, lineItem, listOf } from "../../scene/cursor.ts";
import { eventPhrase, eventsOf } from "../../scene/events.ts";
import { ANY_NUMBER, definePane } from "../define-pane.ts";

export interface EventRow {
  readonly time: string;
  /** Empty where there is only one. */
  readonly member: string;
  readonly what: Phrase;
}

const COLUMNS: readonly Column<EventRow>[] = [
  { head: "", cell: ({ time }) => dim(time) },
  { head: "", cell: ({ member }) => ({ text: member, tone: "bold" }), maxWidth: 16 },
  { head: "", cell: ({ what }) => what, growsFrom: 10 },
];

export function EventsPane(props: ListProps<EventRow>): ReactElement {
  return (
    <ListPane
      {...props}
      title="events"
      notes={["newest first"]}
      columns={COLUMNS}
      empty="no raft, start-up or storage event in this log"
    />
  );
}

export const eventsPane = definePane({
  title: "events",
  isList: true,
  rows: () => [1, 3, ANY_NUMBER],
  select(scene, slot) {
    const { members, diagnosis } = scene;
    const events = eventsOf(members).reverse();
    const { list, cursor } = listOf(
      {
        entries: filtered(events, slot.filter, (event) => `${event.member.label} ${eventPhrase(scene, event).text}`),
        idOf: ({ line, what }) => `${lineId(line)} ${what.event}`,
        rowOf: (event) => ({
          time: stamp(scene, event.atMs),
          member: members.length > 1 && !isOfMembership(event.what) ? nameOf(diagnosis, event.member) : "",
          what: eventPhrase(scene, event),
        }),
        itemOf: ({ line }) => lineItem(line),
      },
      slot,
      slot.height,
    );
    return { cursor, props: { list, filter: slot.filter } };
  },
  Component: EventsPane,
});
