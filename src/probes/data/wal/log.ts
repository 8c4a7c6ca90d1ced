import type { WalPosition, WholeWal } from "../reading.ts";
import type { Wire } from "../wire.ts";
import { RECORD, type RecordSink } from "./records.ts";
import { readRequest } from "./requests.ts";
import type { WriteCounter } from "./writers.ts";

const WAL_NAME = /^([0-9a-f]{16})-([0-9a-f]{16})\.wal$/;

export interface WalName {
  readonly name: string;
  readonly sequence: number;
  /** Of its first entry. */
  readonly index: number;
}

/** The WAL's files among a folder's names, oldest first. */
export function walNames(names: readonly string[]): WalName[] {
  return names.toSorted().flatMap((name) => {
    const [, sequence, index] = WAL_NAME.exec(name) ?? [];
    return sequence && index
      ? { name, sequence: Number.parseInt(sequence, 16), index: Number.parseInt(index, 16) }
      : [];
  });
}

interface RaftSnapshot {
  readonly index: number;
  readonly term: number;
  /** etcd records them from 3.5. */
  readonly voters: readonly string[];
}

const CHANGE = { addVoter: 0, remove: 1 };
const MAX_KEPT = 10_000;

/** What the records of a WAL add up to. */
export class RaftLog {
  id: string | undefined;
  clusterId: string | undefined;
  readonly position: WalPosition = { firstIndex: 0, lastIndex: 0, lastTerm: 0, commitIndex: 0 };
  readonly others: WholeWal["others"] = { leases: 0, compactions: 0, alarms: 0, auth: 0 };
  readonly snapshots: RaftSnapshot[] = [];
  hasV2Keys = false;
  /** Counts the entries that change what the database's header says: the alarms and the members. */
  headerChanges = 0;
  /** The entries after `databaseIndex` that are known to write no key. */
  readonly harmless = new Set<number>();
  private readonly changes: { readonly index: number; readonly type: number; readonly id: string }[] = [];

  /** `counter` is null while writes are not to be counted. */
  constructor(
    public counter: WriteCounter | null,
    private readonly databaseIndex = Number.POSITIVE_INFINITY,
  ) {}

  readonly take: RecordSink = (type, wire, end) => {
    try {
      if (type === RECORD.entry) this.takeEntry(wire, end);
      else if (type === RECORD.state && wire.seek(3, end)) this.position.commitIndex = wire.number();
      else if (type === RECORD.snapshot) this.takeSnapshot(wire, end);
      else if (type === RECORD.metadata) {
        this.id = wire.seek(1, end) ? wire.id() : undefined;
        this.clusterId = wire.seek(2, end) ? wire.id() : undefined;
      }
    } catch {
      // Its checksum was right, so this is a request of some later version, and no damage.
    }
  };

  /** Null unless the WAL goes back to the cluster's first entry, or to a snapshot that lists them. */
  voters(): string[] | null {
    const snapshot = this.snapshots.findLast(({ voters }) => voters.length > 0);
    if (!snapshot && this.position.firstIndex !== 1) return null;
    const voters = new Set(snapshot?.voters);
    for (const { index, type, id } of this.changes) {
      if (index <= (snapshot?.index ?? 0)) continue;
      if (type === CHANGE.addVoter) voters.add(id);
      else if (type === CHANGE.remove) voters.delete(id);
    }
    return [...voters];
  }

  private takeEntry(wire: Wire, end: number): void {
    const { position } = this;
    let isChange = false;
    let dataEnd: number | null = null;
    for (let field = wire.nextField(end); field !== 0; field = wire.nextField(end)) {
      if (field === 1) isChange = wire.number() !== 0;
      else if (field === 2) position.lastTerm = wire.number();
      else if (field === 3) position.lastIndex = wire.number();
      else if (field === 4) {
        dataEnd = wire.enter(end);
        break;
      }
    }
    const index = position.lastIndex;
    position.firstIndex ||= index;
    const isBeyondDatabase = index > this.databaseIndex;
    if (dataEnd !== null && isChange) this.takeChange(wire, dataEnd, index);
    if (!this.counter && !isBeyondDatabase) return;
    const request = dataEnd === null || isChange ? null : readRequest(wire, dataEnd);
    if (request?.kind === "writes") for (const write of request.writes) this.counter?.add(write, request.user);
    else if (request?.kind === "v2-key") this.hasV2Keys = true;
    else if (request && request.kind !== "other") this.others[request.kind]++;
    if (request?.kind === "alarms") this.headerChanges++;
    if (!isBeyondDatabase) return;
    // An entry replaces an earlier one with the same index.
    if (request?.kind === "writes" || request?.kind === "auth") this.harmless.delete(index);
    else if (this.harmless.size < MAX_KEPT) this.harmless.add(index);
  }

  private takeChange(wire: Wire, end: number, index: number): void {
    this.headerChanges++;
    const type = wire.seek(2, end) ? wire.number() : null;
    if (type !== null && wire.seek(3, end) && this.changes.length < MAX_KEPT)
      this.changes.push({ index, type, id: wire.id() });
  }

  private takeSnapshot(wire: Wire, end: number): void {
    const index = wire.seek(1, end) ? wire.number() : 0;
    const term = wire.seek(2, end) ? wire.number() : 0;
    const voters: string[] = [];
    const votersEnd = wire.seek(3, end) ? wire.enter(end) : 0;
    while (wire.seek(1, votersEnd) && voters.length < MAX_KEPT) voters.push(wire.id());
    if (this.snapshots.push({ index, term, voters }) > MAX_KEPT) this.snapshots.shift();
    // A follower that was sent a snapshot has no entries up to it.
    if (index > this.position.lastIndex) Object.assign(this.position, { lastIndex: index, lastTerm: term });
  }
}
