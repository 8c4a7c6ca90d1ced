import type { ParseEvent } from "../../parse/events.ts";
import type { Sufferer } from "../../parse/kubernetes/facts.ts";
import type { ProbeEvent } from "../../probes/index.ts";
import { NO_TIME } from "../../text/format.ts";

export type PlayedEvent = ParseEvent | ProbeEvent;

/** A recorded line, as it is held in memory. The last two parts are given for a line of Kubernetes. */
export type TrackedLine = readonly [
  atMs: number,
  text: string,
  source: string,
  line: number,
  offset: number,
  component?: Sufferer,
  node?: string | null,
];

/** When a watch learned of it. */
export function timeOf(event: PlayedEvent): number {
  if (event.type === "gap") return event.toMs ?? event.fromMs;
  return event.type === "input" ? NO_TIME : event.atMs;
}
