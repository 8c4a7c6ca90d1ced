import { clip } from "../../text/safe.ts";
import { Wire } from "./wire.ts";

/** All that is taken from a stored value: who last changed the object, by the latest of its `managedFields`. */
export interface Stamp {
  /** Null if two managers share the latest second. */
  readonly manager: string | null;
  readonly seconds: number;
  /** Some manager has no time, as one that writes `/scale` has none. It may have changed the object since. */
  readonly hasUntimed: boolean;
}

/** `none` is a Kubernetes object with no timed entry, and `foreign` is any other value. */
export type Authorship = Stamp | "none" | "encrypted" | "foreign";

interface Entry {
  readonly manager: string;
  readonly seconds: number | null;
}

/** Kubernetes' own limit for a field manager's name. */
const MAX_MANAGER_LENGTH = 128;
const OPENING_BRACE = 0x7b;
/** Fields of `runtime.Unknown`, of every object, of `ObjectMeta`, of `ManagedFieldsEntry` and of `Time`. */
const FIELD = { raw: 2, metadata: 1, managedFields: 17, manager: 1, time: 4, seconds: 1 };

function protobufEntry(wire: Wire, end: number): Entry {
  let manager = "";
  let seconds: number | null = null;
  for (let field = wire.nextField(end); field !== 0; field = wire.nextField(end)) {
    if (field === FIELD.manager) manager = wire.name(end);
    else if (field === FIELD.time) {
      if (wire.seek(FIELD.seconds, wire.enter(end))) seconds = wire.number();
      break;
    }
  }
  wire.pos = end;
  return { manager, seconds };
}

function protobufEntries(value: Buffer): Entry[] {
  const wire = new Wire(value, "k8s\0".length);
  const entries: Entry[] = [];
  if (!wire.seek(FIELD.raw, value.length)) return entries;
  const objectEnd = wire.enter(value.length);
  if (!wire.seek(FIELD.metadata, objectEnd)) return entries;
  const end = wire.enter(objectEnd);
  while (wire.seek(FIELD.managedFields, end)) entries.push(protobufEntry(wire, wire.enter(end)));
  return entries;
}

const LIST_OPENING = Buffer.from('"managedFields":[');
const LIST_CLOSING = Buffer.from('}],"name":');

function listIn(text: string): unknown {
  try {
    return JSON.parse(text).metadata.managedFields;
  } catch {
    return undefined;
  }
}

/**
 * The apiserver sorts an object's fields, so the list is followed by the name, and both come before the bulk in `spec`
 * and `status`. Closing the object there saves parsing the rest. If that is not valid JSON, the whole is parsed.
 */
function jsonEntries(value: Buffer): Entry[] {
  const opening = value.indexOf(LIST_OPENING);
  if (opening < 0) return [];
  const closing = value.indexOf(LIST_CLOSING, opening);
  const list = (closing > 0 && listIn(`${value.toString("utf8", 0, closing)}}]}}`)) || listIn(value.toString());
  return (Array.isArray(list) ? list : []).map((entry) => ({
    manager: typeof entry?.manager === "string" ? entry.manager : "",
    seconds: (typeof entry?.time === "string" && Date.parse(entry.time) / 1000) || null,
  }));
}

function stampOf(entries: readonly Entry[]): Stamp | "none" {
  const seconds = entries.reduce((latest, entry) => Math.max(latest, entry.seconds ?? 0), 0);
  const [first, ...others] = entries.filter((entry) => entry.seconds === seconds);
  if (!first) return "none";
  const isClear = first.manager !== "" && others.every(({ manager }) => manager === first.manager);
  return {
    manager: isClear ? clip(first.manager, MAX_MANAGER_LENGTH) : null,
    seconds,
    hasUntimed: entries.some((entry) => entry.seconds === null),
  };
}

export function authorshipOf(value: Buffer): Authorship {
  const opening = value.toString("latin1", 0, "k8s:enc:".length);
  if (opening === "k8s:enc:") return "encrypted";
  if (value[0] === OPENING_BRACE) {
    const entries = jsonEntries(value);
    return entries.length > 0 || value.includes('"apiVersion":') ? stampOf(entries) : "foreign";
  }
  if (!opening.startsWith("k8s\0")) return "foreign";
  try {
    return stampOf(protobufEntries(value));
  } catch {
    return "none";
  }
}
