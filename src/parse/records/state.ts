import { type ComplaintsState, newComplaintsState } from "../complaints.ts";
import { type InputCounts, noCounts } from "../events.ts";
import type { Line } from "../lines/line.ts";
import type { WritersState } from "../wrappers/stream-names.ts";

export interface RecordReaderState {
  readonly writers: WritersState;
  counts: InputCounts;
  readonly notes: Set<string>;
  /** The lines that follow a panic or a flag error are its stack or usage text. */
  inCrashText: boolean;
  sawOtherProgram: boolean;
  /** The first unit that systemd's lines name, and whether another unit or program has written here too. */
  unit: string | null;
  isSharedLog: boolean;
  readonly complaints: ComplaintsState;
  /** The latest lines of k3s that came before any of its etcd's. */
  awaitingMember: Line[];
}

export function newRecordReaderState(): RecordReaderState {
  return {
    writers: { section: "", known: new Map(), lastProcess: null },
    counts: noCounts(),
    notes: new Set(),
    inCrashText: false,
    sawOtherProgram: false,
    unit: null,
    isSharedLog: false,
    complaints: newComplaintsState(),
    awaitingMember: [],
  };
}
