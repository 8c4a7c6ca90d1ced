import { omit } from "es-toolkit";
import { redact } from "../../text/redact.ts";
import { clip, detach } from "../../text/safe.ts";
import { parseJson } from "../formats/json.ts";
import { parseTimestamp } from "../time/timestamp.ts";
import { type AuditEvent, auditedWrite, briefly } from "./audited-writes.ts";
import type { CallFact, WriteFact } from "./facts.ts";

/** etcd's own threshold: a faster call cannot be behind one of its slow requests. */
const MIN_CALL_MS = 100;
const MAX_NAME_LENGTH = 200;

const API_PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+\/(?:namespaces\/([^/]+)\/(?=.))?([^/]+)(?:\/([^/]+))?/;
/** Values hold commas and spaces, so one ends only at the next name. */
const TRACE_VALUE = (name: string): RegExp =>
  new RegExp(String.raw`[ ,]${name}:(.{0,600}?)(?=,[a-z-]+:| \(\d\d-\w{3}-\d{4} |$)`);
const [TRACE_URL, TRACE_AGENT] = [TRACE_VALUE("url"), TRACE_VALUE("user-agent")];
const AUDITED_VERB = /"verb":\s?"(list|create|update|patch|delete|deletecollection)"/;
const [RECEIVED, ENDED] = [/"requestReceivedTimestamp":\s?"([^"]+)"/, /"stageTimestamp":\s?"([^"]+)"/];

function kept(text: unknown): string {
  return typeof text === "string" ? detach(clip(redact(clip(text, 4 * MAX_NAME_LENGTH)), MAX_NAME_LENGTH)) : "";
}

function targetOf(url: string): Pick<CallFact, "resource" | "namespace" | "name"> | null {
  const [, namespace, resource, name] = API_PATH.exec(url.split("?")[0] ?? "") ?? [];
  return resource ? { resource: kept(resource), namespace: kept(namespace) || null, name: kept(name) } : null;
}

/** The first line of a trace, which names the call and its client. */
export function readTrace(text: string): CallFact | null {
  const target = targetOf(TRACE_URL.exec(text)?.[1] ?? "");
  const durationMs = Number(/\(total time: (\d{1,9})ms\)/.exec(text)?.[1]);
  if (!target || !(durationMs >= MIN_CALL_MS)) return null;
  const isWrite = !/\]: \\?"List\\?" /.test(text);
  // A list with a name is a watcher's first read of one object.
  if (!isWrite && /,name:[^,]/.test(text)) return null;
  const agent = kept(TRACE_AGENT.exec(text)?.[1]);
  return { kind: "call", via: "trace", isWrite, agent, user: null, ...target, isPaged: false, durationMs };
}

export function isAuditEvent(text: string): boolean {
  return text.slice(0, 4096).includes('"audit.k8s.io/');
}

/** At the Request level an event holds whole objects, Secrets among them, and its annotations hold webhooks' patches. */
const STORED_DATA = ["requestObject", "responseObject", "responseStatus", "annotations"] as const;

export interface AuditedCall {
  /** When the call ended. */
  readonly atMs: number;
  readonly fact: CallFact | WriteFact;
  /** The event without the data that it carried, to quote and to record. */
  readonly text: string;
}

/** Null for an event that is neither slow nor a write, which is told without parsing it. */
export function readAuditEvent(text: string): AuditedCall | null {
  const verb = AUDITED_VERB.exec(text)?.[1];
  if (!verb || !text.includes('"ResponseComplete"')) return null;
  const atMs = parseTimestamp(ENDED.exec(text)?.[1] ?? "");
  const durationMs = atMs - parseTimestamp(RECEIVED.exec(text)?.[1] ?? "");
  const isSlow = durationMs >= MIN_CALL_MS && !verb.startsWith("delete");
  if (!isSlow && (verb === "list" || Number.isNaN(durationMs))) return null;
  const event = parseJson(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)) as AuditEvent | undefined;
  const write = (event && auditedWrite(event)) ?? undefined;
  if (!isSlow) return event && write ? { atMs, fact: { kind: "write", write }, text: briefly(event) } : null;
  const url = typeof event?.requestURI === "string" ? event.requestURI : "";
  const target = targetOf(url);
  if (!event || !target) return null;
  const isWrite = event.verb !== "list";
  // The apiserver answers the first from its cache, and reads one key for the second.
  if (!isWrite && /[?&](?:resourceVersion=0(?:&|$)|fieldSelector=metadata\.name(?:%3D|=))/.test(url)) return null;
  const fact: CallFact = {
    kind: "call",
    via: "audit",
    isWrite,
    agent: kept(event.userAgent),
    user: kept(event.user?.username) || null,
    ...target,
    name: isWrite ? kept(event.objectRef?.name) || target.name : "",
    isPaged: /[?&]limit=[1-9]/.test(url),
    durationMs,
    write,
  };
  const responseStatus = { code: event.responseStatus?.code };
  return {
    atMs,
    fact,
    text: JSON.stringify({ ...omit(event as Record<string, unknown>, STORED_DATA), responseStatus }),
  };
}
