import { sortBy } from "es-toolkit";
import type { KubernetesEvent, LineEvent } from "../../parse/events.ts";
import type { StreamRef } from "../../sources/source.ts";
import { ENDING_LINES } from "./builder.ts";

export type LoggedEvent = LineEvent | KubernetesEvent;

/** Enough for a start's settings and milestones, and a line for each peer of the largest cluster. */
const MAX_STANDING_LINES = 64;

/** Lines of one topic replace each other. Null for a line that says nothing that still holds later. */
function topicOf(event: LoggedEvent): string | null {
  if (event.type === "kubernetes") return event.fact.kind === "step" ? `${event.component} ${event.fact.step}` : null;
  const { fact, details, message } = event;
  switch (fact.kind) {
    case "peer":
      return `peer ${fact.id} ${fact.state}`;
    case "membership":
      return `membership ${fact.id}`;
    case "signal":
      return fact.id === "no-space" || fact.id === "corruption" ? `${fact.id} ${fact.state}` : null;
    case "start":
      return message;
    case "milestone":
      return fact.reached === "applying" ? null : message;
    case "role":
    case "leader":
    case "configuration":
    case "voters":
    case "blocked":
    case "stop":
    case "fatal":
    case "exit":
      return fact.kind;
    default:
      return details?.settings || details?.name || details?.version || details?.quotaBytes
        ? message.slice(0, 20)
        : null;
  }
}

/**
 * The lines of one stream that each file of a rolling recording begins with: those that tell who the member is and how it
 * stands, and the last few, by which a reader joins the file to the one before it.
 */
export class CarryOver {
  private readonly standing = new Map<string, { readonly event: LoggedEvent; readonly place: number }>();
  private readonly ending: { readonly event: LoggedEvent; readonly place: number }[] = [];
  private count = 0;

  constructor(readonly fileStream: StreamRef) {}

  take(event: LoggedEvent): void {
    const kept = { event, place: this.count++ };
    if (this.ending.push(kept) > ENDING_LINES) this.ending.shift();
    const topic = topicOf(event);
    if (topic === null) return;
    // A process logs its command line just before its banner, so only a start that comes again begins a new one.
    if (event.fact.kind === "start" && this.standing.has(topic)) this.standing.clear();
    if (this.standing.has(topic) || this.standing.size < MAX_STANDING_LINES) this.standing.set(topic, kept);
  }

  /** In the order in which they were logged. */
  events(): LoggedEvent[] {
    return sortBy([...new Set([...this.standing.values(), ...this.ending])], ["place"]).map(({ event }) => event);
  }
}
