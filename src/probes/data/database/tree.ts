import { inlinePage, type Page, type PageReader, uint64 } from "./pages.ts";

/** A bucket's value: the ID of its root page, or a copy of its one page. */
export type Bucket = { readonly root: number } | { readonly inline: Page | null; readonly within: number };

export interface Visitor {
  /** Returns false if the leaf's contents are malformed. The page is valid only during the call. */
  leaf(page: Page): boolean;
  /** A page is not what its parent says. Returns whether to go on with the next one. */
  bad(id: number): boolean | Promise<boolean>;
  /** The subtrees that lie wholly before this key are passed over. */
  readonly from?: Buffer | null;
}

/** A tree of this depth would hold more keys than any disk. */
const MAX_DEPTH = 24;
/** Children that lie no further apart than this are read at once, with whatever lies between them. */
const MAX_GAP_PAGES = 16;
const BUCKET_HEADER_BYTES = 16;

/** How many pages from this child on are worth one read. */
function runFrom(branch: Page, index: number, limit: number): number {
  const first = branch.child(index);
  let last = first;
  for (let next = index + 1; next < branch.count; next++) {
    const id = branch.child(next);
    if (id <= last || id - last > MAX_GAP_PAGES || id - first >= limit) break;
    last = id;
  }
  return last - first + 1;
}

async function walkBranch(reader: PageReader, branch: Page, visitor: Visitor, depth: number): Promise<boolean> {
  const { from } = visitor;
  let runEnd = 0;
  for (let index = 0; index < branch.count; index++) {
    if (from && index + 1 < branch.count && branch.key(index + 1).compare(from) <= 0) continue;
    const id = branch.child(index);
    const isInRun = id < runEnd && id > branch.child(index - 1);
    const wanted = isInRun ? runEnd - id : runFrom(branch, index, reader.readAhead);
    runEnd = id + wanted;
    const page = depth < MAX_DEPTH ? await reader.page(id, wanted) : null;
    // etcd reuses a freed page at once, and the new one has the same ID. Only its first key gives it away.
    const isChild = page?.startsAs(branch, index) === true;
    if (isChild && page.isLeaf && visitor.leaf(page)) continue;
    const goesOn = await (isChild && !page.isLeaf
      ? walkBranch(reader, page.kept(), visitor, depth + 1)
      : visitor.bad(id));
    if (!goesOn) return false;
  }
  return true;
}

/** A bucket's first page, which is null if the page with this ID is bad. */
export interface Root {
  readonly page: Page | null;
  readonly id: number;
}

export async function rootOf(reader: PageReader, bucket: Bucket): Promise<Root> {
  if ("inline" in bucket) return { page: bucket.inline, id: bucket.within };
  const page = await reader.page(bucket.root);
  return { page: page?.kept() ?? null, id: bucket.root };
}

/** Visits a bucket's leaves in the order of their keys. Returns false if the visitor gave up at a bad page. */
export async function walkFrom(reader: PageReader, { page, id }: Root, visitor: Visitor): Promise<boolean> {
  if (!page) return visitor.bad(id);
  return page.isLeaf ? visitor.leaf(page) || visitor.bad(id) : walkBranch(reader, page, visitor, 1);
}

export async function walkBucket(reader: PageReader, bucket: Bucket, visitor: Visitor): Promise<boolean> {
  return walkFrom(reader, await rootOf(reader, bucket), visitor);
}

/** etcd has about a dozen. */
const MAX_BUCKETS = 1000;

/** The file's top-level buckets, by name. */
export async function readBuckets(reader: PageReader, bad: Visitor["bad"]): Promise<Map<string, Bucket>> {
  const buckets = new Map<string, Bucket>();
  const leaf = (page: Page): boolean => {
    for (let index = 0; index < page.count && buckets.size < MAX_BUCKETS; index++) {
      const value = page.value(index);
      if (!page.isBucket(index) || value.length < BUCKET_HEADER_BYTES) return false;
      const root = uint64(value, 0);
      const within = page.id;
      const bucket =
        root === 0 ? { inline: inlinePage(Buffer.from(value.subarray(BUCKET_HEADER_BYTES))), within } : { root };
      buckets.set(page.key(index).toString("latin1", 0, 64), bucket);
    }
    return true;
  };
  await walkBucket(reader, { root: reader.meta.root }, { leaf, bad });
  return buckets;
}
