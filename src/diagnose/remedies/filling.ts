import type { Contents } from "../../probes/data/reading.ts";
import type { StoredPart } from "../../store/data/breakdown.ts";
import type { Culprit } from "../members/parties.ts";

/** A resource, or the one namespace or key that has most of it. */
export type Place = Pick<StoredPart, "prefix" | "namespace" | "key">;

/** A compaction turns history into free pages, and a defragmentation gives those back. Neither helps against live data. */
export type Bulk = "live" | "history" | "free";

/** What takes up a database that is full or nearly so, and who put it there. */
export interface Filling {
  /** Null if the database was not walked, so that only the writes tell. */
  readonly stored: { readonly contents: Contents; readonly bulk: Bulk } | null;
  /** Null if no resource has much of it. */
  readonly place: Place | null;
  /** The share of the live data or of the history that lies there. */
  readonly share: number | null;
  readonly culprit: Culprit | null;
}
