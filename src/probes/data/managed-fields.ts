import { clip } from "../../text/safe.ts";
import { Wire } from "./wire.ts";

/** All that is taken from a stored value: who last changed the object, by the latest of its `managedFields`. */
export interface Stamp {
  /** Null if two managers share the latest second. */
  readonly manager: string | null;
  readonly seconds: number;
  /** Some manager has no time, as one that writes `/scale` has none. It may have changed the object since. */
  readonly hasUntimed: boolean;
  /** That manager wrote the object's status, which never changes its generation. */
  readonly isOfStatus: boolean;
  readonly generation: number;
}

/** `none` is a Kubernetes object with no timed entry, and `foreign` is any other value. */
export type Authorship = Stamp | "none" | "encrypted" | "foreign";

interface Entry {
  readonly manager: string;
  readonly seconds: number | null;
  readonly isOfStatus: boolean;
}

interface Metadata {
  readonly generation: number;
  readonly entries: readonly Entry[];
}

const NO_METADATA: Metadata = { generation: 0, entries: [] };

/** Kubernetes' own limit for a field manager's name. */
const MAX_MANAGER_LENGTH = 128;
const OPENING_BRACE = 0x7b;
/** Fields of `runtime.Unknown`, of every object, of `ObjectMeta`, of `ManagedFieldsEntry` and of `Time`. */
const FIELD = {
  raw: 2,
  metadata: 1,
  generation: 7,
  managedFields: 17,
  manager: 1,
  time: 4,
  subresource: 8,
  seconds: 1,
};

function protobufEntry(wire: Wire, end: number): Entry {
  let manager = "";
  let seconds: number | null = null;
  let isOfStatus = false;
  for (let field = wire.nextField(end); field !== 0; field = wire.nextField(end)) {
    if (field === FIELD.manager) manager = wire.name(end);
    else if (field === FIELD.subresource) isOfStatus = wire.name(end) === "status";
    else if (field === FIELD.time) {
      const timeEnd = wire.enter(end);
      if (wire.seek(FIELD.seconds, timeEnd)) seconds = wire.number();
      wire.pos = timeEnd;
    }
  }
  return { manager, seconds, isOfStatus };
}

function protobufMetadata(value: Buffer): Metadata {
  const wire = new Wire(value, "k8s\0".length);
  if (!wire.seek(FIELD.raw, value.length)) return NO_METADATA;
  const objectEnd = wire.enter(value.length);
  if (!wire.seek(FIELD.metadata, objectEnd)) return NO_METADATA;
  const end = wire.enter(objectEnd);
  const entries: Entry[] = [];
  let generation = 0;
  for (let field = wire.nextField(end); field !== 0; field = wire.nextField(end)) {
    if (field === FIELD.generation) generation = wire.number();
    else if (field === FIELD.managedFields) entries.push(protobufEntry(wire, wire.enter(end)));
  }
  return { generation, entries };
}

const LIST_OPENING = Buffer.from('"managedFields":[');
const LIST_CLOSING = Buffer.from('}],"name":');

function metadataIn(text: string): Metadata | null {
  try {
    const { generation, managedFields } = JSON.parse(text).metadata;
    const entries = Array.from(managedFields, (entry: Partial<Record<string, unknown>>) => ({
      manager: typeof entry.manager === "string" ? entry.manager : "",
      seconds: (typeof entry.time === "string" && Date.parse(entry.time) / 1000) || null,
      isOfStatus: entry.subresource === "status",
    }));
    return { generation: Number(generation) || 0, entries };
  } catch {
    return null;
  }
}

/**
 * The apiserver sorts an object's fields, so the list is followed by the name, and both come before the bulk in `spec`
 * and `status`. Closing the object there saves parsing the rest. If that is not valid JSON, the whole is parsed.
 */
function jsonMetadata(value: Buffer): Metadata {
  const opening = value.indexOf(LIST_OPENING);
  if (opening < 0) return NO_METADATA;
  const closing = value.indexOf(LIST_CLOSING, opening);
  const fromOpening = closing > 0 ? metadataIn(`${value.toString("utf8", 0, closing)}}]}}`) : null;
  return fromOpening ?? metadataIn(value.toString()) ?? NO_METADATA;
}

function stampOf({ entries, generation }: Metadata): Stamp | "none" {
  const seconds = entries.reduce((latest, entry) => Math.max(latest, entry.seconds ?? 0), 0);
  const [first, ...others] = entries.filter((entry) => entry.seconds === seconds);
  if (!first) return "none";
  const isClear = first.manager !== "" && others.every(({ manager }) => manager === first.manager);
  return {
    manager: isClear ? clip(first.manager, MAX_MANAGER_LENGTH) : null,
    seconds,
    hasUntimed: entries.some((entry) => entry.seconds === null),
    isOfStatus: first.isOfStatus && others.every(({ isOfStatus }) => isOfStatus),
    generation,
  };
}

export function authorshipOf(value: Buffer): Authorship {
  const opening = value.toString("latin1", 0, "k8s:enc:".length);
  if (opening === "k8s:enc:") return "encrypted";
  if (value[0] === OPENING_BRACE) {
    const metadata = jsonMetadata(value);
    return metadata.entries.length > 0 || value.includes('"apiVersion":') ? stampOf(metadata) : "foreign";
  }
  if (!opening.startsWith("k8s\0")) return "foreign";
  try {
    return stampOf(protobufMetadata(value));
  } catch {
    return "none";
  }
}
