import { groupBy, maxBy, minBy, sumBy } from "es-toolkit";
import { isWithin } from "../cluster/spans.ts";
import { symptomInWords } from "../diagnose/kubernetes/symptoms.ts";
import type { Finding } from "../diagnose/types.ts";
import type { LineRef } from "../parse/events.ts";
import { linesOf } from "../store/requests/request.ts";
import type { Member } from "../store/selectors/members.ts";
import type { Happening, TimelineEvent } from "../store/timeline.ts";
import { formatClock, formatDuration, SECOND_MS } from "../text/format.ts";
import { describeEvent, eventInWords, type Tone, withChangesOnce } from "./events.ts";
import { requestInWords } from "./evidence.ts";
import { nameOf } from "./member-name.ts";

export interface TimelineEntry {
  readonly atMs: number;
  /** The member, host or program that it happened to. */
  readonly where: string;
  readonly text: string;
  readonly tone?: Tone;
  readonly line?: LineRef;
  /** Where there are too many, the least important are left out. */
  readonly importance: number;
}

const MARGIN_MS = 5 * SECOND_MS;
const IMPORTANCE: Readonly<Record<Tone, number>> = { failure: 3, good: 2, warning: 2, plain: 1 };
const ALWAYS = 9;

/** Events are alike if they differ only in how long they took, or in the details of one message. */
function kindOf(what: Happening): string {
  if (what.event === "signal") return `${what.event} ${what.id}`;
  return "durationMs" in what || what.event === "serving" ? what.event : describeEvent(what).text;
}

function repeatsInWords(alike: readonly TimelineEvent[]): string {
  const count = sumBy(alike, (event) => event.count);
  if (count < 2) return "";
  const [first, last] = [0, -1].map((place) => formatClock(alike.at(place)?.atMs ?? 0));
  const longestMs = Math.max(...alike.map(({ what }) => ("durationMs" in what ? what.durationMs : 0)));
  const until = first === last ? "" : ` until ${last}Z`;
  return ` (${count} times${until}${longestMs > 0 ? `, up to ${formatDuration(longestMs)}` : ""})`;
}

/** An event that repeats is listed where it first came. */
function etcdEntries(members: readonly Member[], { startMs, endMs }: Finding): TimelineEntry[] {
  const eventsOf = ({ streams }: Member): TimelineEvent[] =>
    streams
      .flatMap(({ timeline }) => timeline)
      .filter(
        ({ atMs, what }) => isWithin(atMs, startMs - MARGIN_MS, endMs + MARGIN_MS) && what.event !== "compaction",
      );
  const told = new Set(withChangesOnce(members.flatMap(eventsOf).sort((a, b) => a.atMs - b.atMs)));
  return members.flatMap((member) => {
    const events = eventsOf(member).filter((event) => told.has(event));
    return Object.values(groupBy(events, ({ what }) => kindOf(what))).flatMap((alike) =>
      alike.slice(0, 1).map(({ atMs, what, line }) => {
        const { tone, mark } = describeEvent(what);
        return {
          atMs,
          where: nameOf({ members }, member),
          text: eventInWords({ members }, member, what) + repeatsInWords(alike),
          tone,
          line,
          importance: IMPORTANCE[tone] + Number(mark !== undefined),
        };
      }),
    );
  });
}

function requestEntries(members: readonly Member[], { periods }: Finding): TimelineEntry[] {
  const slow = periods.flatMap(({ member, period: { startMs, worst } }) =>
    worst.slice(0, 1).map((request) => ({ where: nameOf({ members }, member), startMs, request })),
  );
  const first = minBy(slow, ({ startMs }) => startMs);
  const slowest = maxBy(slow, ({ request }) => request.durationMs);
  if (!first || !slowest) return [];
  const { where, request } = slowest;
  const began = { atMs: first.startMs, where: first.where, text: "requests began to be slow", importance: ALWAYS };
  const text = `the slowest request began: ${requestInWords(request)}`;
  return [
    ...(request.startMs - first.startMs >= SECOND_MS ? [began] : []),
    { atMs: request.startMs, where, text, line: linesOf(request)[0], importance: ALWAYS },
  ];
}

function hostEntries(members: readonly Member[], found: Finding): TimelineEntry[] {
  return members.flatMap((member) => {
    const sample = member.host?.samples.find(({ line }) => found.evidence.includes(line));
    if (!sample) return [];
    const text = sample.line.text.replace(/^.*? at [\d:.]+Z, /, "");
    return { atMs: sample.atMs, where: `host of ${nameOf({ members }, member)}`, text, importance: ALWAYS };
  });
}

function kubernetesEntries({ kubernetes = [] }: Finding): TimelineEntry[] {
  return kubernetes.map((symptom) => ({
    atMs: symptom.firstMs,
    where: symptom.component.replace(/^kube-/, ""),
    text: `${symptom.count > 1 ? "from here on, " : ""}${symptomInWords(symptom)}`,
    tone: symptom.symptom === "lease-lost" || symptom.symptom === "exited" ? "failure" : "warning",
    line: symptom.evidence[0],
    importance: ALWAYS,
  }));
}

/** One occurrence, across etcd's members, their hosts and Kubernetes: the `limit` events that matter most, in order. */
export function timelineOf(
  members: readonly Member[],
  found: Finding,
  limit: number,
): { readonly entries: TimelineEntry[]; readonly leftOut: number } {
  const all = [
    ...requestEntries(members, found),
    ...hostEntries(members, found),
    ...etcdEntries(members, found),
    ...kubernetesEntries(found),
  ].sort((a, b) => a.atMs - b.atMs);
  const kept = new Set(all.toSorted((a, b) => b.importance - a.importance).slice(0, limit));
  const entries = all.filter((entry) => kept.has(entry));
  if (entries.length > 0 && found.endMs - found.startMs >= SECOND_MS) {
    const text = found.ongoing ? "the latest sign of the incident, which is not over" : "the last sign of the incident";
    entries.push({ atMs: found.endMs, where: "", text, importance: ALWAYS });
  }
  return { entries: entries.sort((a, b) => a.atMs - b.atMs), leftOut: all.length - kept.size };
}
