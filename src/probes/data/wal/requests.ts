import type { Wire } from "../wire.ts";

/** One put or delete. */
export interface Write {
  readonly key: string;
  readonly keyBytes: number;
  /** Null for a delete. It is a view of the reader's buffer. */
  readonly value: Buffer | null;
}

export type Request =
  /** `user` is the etcd user who sent it, where etcd's own authentication is on. */
  | { readonly kind: "writes"; readonly writes: readonly Write[]; readonly user: string | null }
  | { readonly kind: "leases" | "compactions" | "alarms" | "auth" | "v2-key" | "other" };

/** The fields of etcd's `InternalRaftRequest`. */
const REQUEST = { v2: 2, put: 4, delete: 5, txn: 6, compaction: 7, grant: 8, revoke: 9, alarm: 10, header: 100 };
/** These hold passwords and tokens, so they are only counted. */
const AUTH = { from: 1000, to: 1299 };
const OPERATION = { put: 2, delete: 3, txn: 4 };
const BRANCH = { success: 2, failure: 3 };
const MAX_TXN_DEPTH = 16;
const V2_PATH = 3;
const NO_VALUE = Buffer.alloc(0);

function readWrite(wire: Wire, end: number, isPut: boolean): Write[] {
  if (wire.nextField(end) !== 1) return [];
  const start = wire.pos;
  const keyBytes = wire.enter(end) - wire.pos;
  wire.pos = start;
  const key = wire.name(end);
  if (!isPut) return [{ key, keyBytes, value: null }];
  const valueEnd = wire.nextField(end) === 2 ? wire.enter(end) : null;
  return [{ key, keyBytes, value: valueEnd === null ? NO_VALUE : wire.bytes.subarray(wire.pos, valueEnd) }];
}

/** The WAL does not say which branch ran. Clients nearly always put their write in the one for success. */
function readTxn(wire: Wire, end: number, depth: number): Write[] {
  const [success, failure]: [Write[], Write[]] = [[], []];
  for (let field = wire.nextField(end); field !== 0; field = wire.nextField(end)) {
    if (field !== BRANCH.success && field !== BRANCH.failure) continue;
    const operationEnd = wire.enter(end);
    const operation = wire.nextField(operationEnd);
    const branch = field === BRANCH.success ? success : failure;
    if (operation === OPERATION.put || operation === OPERATION.delete)
      branch.push(...readWrite(wire, wire.enter(operationEnd), operation === OPERATION.put));
    else if (operation === OPERATION.txn && depth < MAX_TXN_DEPTH)
      branch.push(...readTxn(wire, wire.enter(operationEnd), depth + 1));
    wire.pos = operationEnd;
  }
  return success.length > 0 ? success : failure;
}

/** A request of the old v2 store is bare, so that this field is its method, or lies within the field. */
function readV2(wire: Wire, end: number): Request {
  const fieldEnd = wire.enter(end);
  const isMethod = /^[A-Z]{3,6}$/.test(wire.bytes.toString("latin1", wire.pos, Math.min(fieldEnd, wire.pos + 7)));
  if (isMethod) wire.pos = fieldEnd;
  const requestEnd = isMethod ? end : fieldEnd;
  // etcd keeps its own list of members under /0/, and the clients' keys under /1/.
  return { kind: wire.seek(V2_PATH, requestEnd) && wire.name(requestEnd).startsWith("/1/") ? "v2-key" : "other" };
}

/** Reads the data of a raft entry. Throws if that is no request of etcd's. */
export function readRequest(wire: Wire, end: number): Request {
  let writes: Write[] = [];
  let user: string | null = null;
  for (let field = wire.nextField(end); field !== 0; field = wire.nextField(end)) {
    if (field === REQUEST.v2) return readV2(wire, end);
    if (field === REQUEST.compaction) return { kind: "compactions" };
    if (field === REQUEST.grant || field === REQUEST.revoke) return { kind: "leases" };
    if (field >= AUTH.from && field <= AUTH.to) return { kind: "auth" };
    if (field === REQUEST.alarm) {
      // Its action is zero if it only asks which alarms stand.
      return { kind: wire.seek(1, wire.enter(end)) && wire.number() !== 0 ? "alarms" : "other" };
    }
    if (field !== REQUEST.header && (field < REQUEST.put || field > REQUEST.txn)) continue;
    const fieldEnd = wire.enter(end);
    if (field === REQUEST.header) user = (wire.seek(2, fieldEnd) && wire.name(fieldEnd)) || null;
    else writes = field === REQUEST.txn ? readTxn(wire, fieldEnd, 0) : readWrite(wire, fieldEnd, field === REQUEST.put);
    wire.pos = fieldEnd;
  }
  return writes.length > 0 ? { kind: "writes", writes, user } : { kind: "other" };
}
