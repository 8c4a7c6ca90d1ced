import { sumBy } from "es-toolkit";
import type { DataFile, DataFiles } from "../files.ts";
import type { Contents, Damage, DatabaseHeader } from "../reading.ts";
import { HEADER_BUCKETS, type HeaderReading, readHeader } from "./header.ts";
import { type Meta, type Page, PageReader, readMeta } from "./pages.ts";
import { RevisionReader } from "./revisions.ts";
import { StoredCounter } from "./stored.ts";
import { type Bucket, type Root, readBuckets, rootOf, type Visitor, walkBucket, walkFrom } from "./tree.ts";

export interface DatabaseReading {
  readonly header?: DatabaseHeader;
  readonly contents?: Contents;
  readonly fault?: Pick<Damage, "offset" | "kind" | "how">;
  /** It is locked, or changed while it was read. */
  readonly isRunning: boolean;
  /** The file is a bbolt database of some other program. */
  readonly isForeign?: boolean;
}

const META_PAGES = 2;
/** A walk that resumes this often without getting any further is too slow for so busy a member. */
const MAX_IDLE_PASSES = 100;
/** A revision's element, its key in the bucket, and the fields around its key and value. */
const REVISION_OVERHEAD_BYTES = 50;
/** Values of just over half a page are packed worst, and take twice their size. */
const MAX_PACKING = 2;

/** Not a fault of the file: etcd replaced it, or changed it faster than it could be read. */
export class WalkOvertakenError extends Error {}

/** The buckets and the root of the revisions, as one transaction left them. */
interface Opening extends HeaderReading {
  readonly reader: PageReader;
  readonly buckets: ReadonlyMap<string, Bucket>;
  readonly root: Root | null;
  readonly badPages: number[];
  /** The pages of the list of buckets and of the small buckets that were read. */
  readonly headerPages: number;
}

/**
 * These pages have no parent that vouches for their first key. etcd reuses a page only after a later transaction, so
 * they are right if there was none while they were read. Null if the file has no valid meta page.
 */
async function open(file: DataFile): Promise<Opening | null> {
  let meta = await readMeta(file);
  for (let tries = 0; meta && tries < MAX_IDLE_PASSES; tries++) {
    const reader = new PageReader(file, meta);
    const badPages: number[] = [];
    const bad = (id: number): boolean => badPages.push(id) > 0;
    const buckets = await readBuckets(reader, bad);
    const header = await readHeader(reader, buckets, bad);
    const headerPages = reader.reached;
    const revisions = buckets.get("key");
    const root = revisions ? await rootOf(reader, revisions) : null;
    const { transaction } = meta;
    meta = await readMeta(file);
    if (meta?.transaction === transaction) return { ...header, reader, buckets, root, badPages, headerPages };
  }
  if (meta) throw new WalkOvertakenError();
  return null;
}

/** The few pages that list the alarms and the members. Null if they cannot be read now. */
export async function readDatabaseHeader(files: DataFiles, path: string): Promise<DatabaseHeader | null> {
  try {
    const opening = await files.withFile(path, open);
    return opening?.root && opening.badPages.length === 0 ? opening.header : null;
  } catch (error) {
    if (error instanceof WalkOvertakenError) return null;
    throw error;
  }
}

function faultOf(meta: Meta, file: DataFile, badPage: number | undefined): DatabaseReading["fault"] {
  if (file.sizeBytes < meta.pages * meta.pageBytes) return { kind: "db-cut", how: "cut", offset: file.sizeBytes };
  if (badPage === undefined) return undefined;
  return { kind: "db-corrupt", how: "bad-page", offset: badPage < meta.pages ? badPage * meta.pageBytes : null };
}

/** The pages of all that is not a revision. */
async function measureOtherBuckets({ reader, buckets, headerPages }: Opening, bad: Visitor["bad"]): Promise<number> {
  const { reached } = reader;
  for (const [name, bucket] of buckets)
    if (name !== "key" && !HEADER_BUCKETS.some((read) => read === name))
      await walkBucket(reader, bucket, { leaf: () => true, bad });
  return META_PAGES + headerPages + reader.reached - reached;
}

/**
 * One walk through every revision.
 *
 * A running etcd commits ten times a second and reuses freed pages at once, so a plain walk would silently miss keys.
 * When a page is not the one that its parent named, the walk reads the meta page again, and goes on after the last
 * revision that it has counted. It ends with a pass that began under the newest meta page, to take in what was added.
 * A page that is bad while no newer transaction exists cannot have moved, and is damage.
 */
class Walk {
  private readonly counter = new StoredCounter();
  private readonly revisions = new RevisionReader(this.counter);
  private file: Pick<DataFile, "id" | "sizeBytes"> | null = null;
  private hasChanged = false;
  private hasReachedEnd = false;
  private idlePasses = 0;
  private firstBadPage: number | undefined;
  private leafPages = 0;
  private branchPages = 0;

  constructor(
    private readonly files: DataFiles,
    private readonly progress: (share: number) => void,
  ) {}

  /** Null if another pass is needed. */
  async pass(file: DataFile): Promise<DatabaseReading | null> {
    const before = this.file;
    this.file = file;
    // A defragmentation replaces the file.
    if ((before && before.id !== file.id) || this.idlePasses++ > MAX_IDLE_PASSES) throw new WalkOvertakenError();
    const isLocked = this.files.isLocked(file);
    const opening = await open(file);
    if (!opening) {
      const isCut = file.sizeBytes < META_PAGES * 4096;
      const fault = isCut ? ({ kind: "db-cut", how: "cut", offset: file.sizeBytes } as const) : null;
      return { isRunning: isLocked, fault: fault ?? { kind: "db-corrupt", how: "bad-meta", offset: 0 } };
    }
    const { reader, root, header } = opening;
    const { meta } = reader;
    // The file may have grown since it was opened.
    if (reader.pages < meta.pages && before?.sizeBytes !== file.sizeBytes) return null;
    this.firstBadPage ??= opening.badPages[0];
    if (!root) {
      const fault = faultOf(meta, file, this.firstBadPage);
      return { isRunning: isLocked, fault, isForeign: !fault };
    }
    const isOutdated = async (): Promise<boolean> => (await readMeta(file))?.transaction !== meta.transaction;
    const bad = async (id: number): Promise<boolean> => {
      if (await isOutdated()) return false;
      this.firstBadPage ??= id;
      return true;
    };
    const isAtEnd = await this.readRevisions(opening, root, bad);
    const needsAnother = !isAtEnd || (!this.hasReachedEnd && (await isOutdated()));
    this.hasReachedEnd ||= isAtEnd;
    this.hasChanged ||= needsAnother;
    if (needsAnother) return null;
    const otherPages = await measureOtherBuckets(opening, bad);
    const fault = faultOf(meta, file, this.firstBadPage);
    const contents = this.contents(opening, otherPages, fault ? "partial" : this.hasChanged ? "about" : "exact");
    return { isRunning: isLocked || this.hasChanged, header, fault, contents };
  }

  /** Returns whether it got to the end. */
  private async readRevisions({ reader, headerPages }: Opening, root: Root, bad: Visitor["bad"]): Promise<boolean> {
    const { pageBytes, pages } = reader.meta;
    let passedPages = 0;
    const leaf = (page: Page): boolean => {
      const span = Math.floor(page.sizeBytes / pageBytes);
      const count = this.revisions.read(page);
      // The leaf in which a walk resumes was counted before.
      if (count === page.count) this.leafPages += span;
      if (count) this.idlePasses = 0;
      passedPages += span;
      this.progress(this.leafPages / pages);
      return count !== null;
    };
    const isAtEnd = await walkFrom(reader, root, { from: this.revisions.lastKey(), leaf, bad });
    this.branchPages += Math.max(0, reader.reached - headerPages - passedPages);
    return isAtEnd;
  }

  private contents(
    { reader, header, leastRevision }: Opening,
    otherPages: number,
    accuracy: Contents["accuracy"],
  ): Contents {
    const { pageBytes } = reader.meta;
    const shares = this.counter.shares();
    const liveKeys = sumBy(shares, (share) => share.keys);
    const liveBytes = sumBy(shares, (share) => share.liveBytes);
    const historyBytes = sumBy(shares, (share) => share.historyBytes);
    const revisionPages = this.leafPages + this.branchPages;
    const storedBytes = liveBytes + historyBytes + this.counter.revisions * REVISION_OVERHEAD_BYTES;
    // A defragmentation packs the live revisions about as these are packed, but for pages that a compaction has thinned.
    const packing = Math.min(MAX_PACKING, (revisionPages * pageBytes) / Math.max(1, storedBytes));
    const livePages = Math.ceil(((liveBytes + liveKeys * REVISION_OVERHEAD_BYTES) * packing) / pageBytes);
    return {
      revision: Math.max(this.revisions.main, leastRevision),
      sizeBytes: header.sizeBytes,
      inUseBytes: Math.min(header.sizeBytes, (revisionPages + otherPages) * pageBytes),
      liveKeys,
      liveBytes,
      historyBytes,
      afterCompactAndDefragBytes: Math.min(header.sizeBytes, (livePages + otherPages) * pageBytes),
      accuracy,
      shares,
    };
  }
}

/** Null if the file is missing. The file is closed between passes. `progress` is told the share that is done. */
export async function walkDatabase(
  files: DataFiles,
  path: string,
  progress: (share: number) => void = () => {},
): Promise<DatabaseReading | null> {
  const walk = new Walk(files, progress);
  for (;;) {
    const outcome = await files.withFile(path, async (file) => ({ reading: await walk.pass(file) }));
    if (!outcome) return null;
    if (outcome.reading) return outcome.reading;
  }
}
