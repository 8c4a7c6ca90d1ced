import { storagePrefixOf } from "../../text/kubernetes-keys.ts";
import { clip, detach } from "../../text/safe.ts";
import type { AuditedWrite } from "./facts.ts";

/** Nothing about an event's shape is taken on trust. */
export interface AuditEvent {
  readonly verb?: unknown;
  readonly requestURI?: unknown;
  readonly userAgent?: unknown;
  readonly user?: { readonly username?: unknown } | null;
  readonly objectRef?: Readonly<
    Partial<Record<"resource" | "subresource" | "apiGroup" | "namespace" | "name", unknown>>
  > | null;
  readonly responseStatus?: { readonly code?: unknown } | null;
  readonly requestReceivedTimestamp?: unknown;
  readonly stageTimestamp?: unknown;
}

const MAX_NAME_LENGTH = 253;
/** These are answered with a "create", and store nothing. */
const NOT_STORED = /reviews$|^(?:token|exec|attach|portforward|proxy)$/;

const nameOf = (value: unknown): string => (typeof value === "string" ? detach(clip(value, MAX_NAME_LENGTH)) : "");

/** Null unless the call succeeded, and is of a kind that writes to etcd. */
export function auditedWrite({
  verb,
  requestURI,
  userAgent,
  user,
  objectRef,
  responseStatus,
}: AuditEvent): AuditedWrite | null {
  const code = Number(responseStatus?.code);
  const resource = nameOf(objectRef?.resource);
  const isStored = resource !== "" && ![resource, nameOf(objectRef?.subresource)].some((part) => NOT_STORED.test(part));
  if (verb === "list" || !(code >= 200 && code < 300) || !isStored || /[?&]dryRun=/.test(String(requestURI)))
    return null;
  const prefix = storagePrefixOf(resource, nameOf(objectRef?.apiGroup));
  // A namespace's own events give its name in both fields.
  const namespace = (resource !== "namespaces" && nameOf(objectRef?.namespace)) || null;
  const name = nameOf(objectRef?.name);
  const writer = nameOf(userAgent).split("/")[0] || nameOf(user?.username) || null;
  return {
    prefix,
    namespace,
    key: name ? `${prefix}${namespace === null ? "" : `${namespace}/`}${name}` : null,
    writer,
  };
}

/** As little of an event as gives the same write when it is read again, for a recording. */
export function briefly(event: AuditEvent): string {
  const { verb, userAgent, user, objectRef, responseStatus, requestReceivedTimestamp, stageTimestamp } = event;
  return JSON.stringify({
    apiVersion: "audit.k8s.io/v1",
    stage: "ResponseComplete",
    verb,
    user: { username: user?.username },
    userAgent,
    objectRef,
    responseStatus: { code: responseStatus?.code },
    requestReceivedTimestamp,
    stageTimestamp,
  });
}
