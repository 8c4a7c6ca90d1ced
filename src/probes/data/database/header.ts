import * as z from "zod/mini";
import { redact } from "../../../text/redact.ts";
import { clip } from "../../../text/safe.ts";
import type { DatabaseHeader } from "../reading.ts";
import { Wire } from "../wire.ts";
import type { Page, PageReader } from "./pages.ts";
import { type Bucket, type Visitor, walkBucket } from "./tree.ts";

/** The buckets that are read. The others, among them the users and their password hashes, are only measured. */
export const HEADER_BUCKETS = ["meta", "members", "alarm", "cluster"] as const;

const ALARMS = [undefined, "NOSPACE", "CORRUPT"] as const;
const MAX_ENTRIES = 200;
const MAX_NAME_LENGTH = 253;

const storedMember = z.object({
  name: z.optional(z.string()),
  peerURLs: z.nullish(z.array(z.string())),
  isLearner: z.optional(z.boolean()),
});

type Entries = readonly (readonly [key: Buffer, value: Buffer])[];

async function entriesOf(reader: PageReader, bucket: Bucket | undefined, bad: Visitor["bad"]): Promise<Entries> {
  const entries: [Buffer, Buffer][] = [];
  const leaf = (page: Page): boolean => {
    for (let index = 0; index < page.count && entries.length < MAX_ENTRIES; index++)
      entries.push([Buffer.from(page.key(index)), Buffer.from(page.value(index))]);
    return true;
  };
  if (bucket) await walkBucket(reader, bucket, { leaf, bad });
  return entries;
}

function valueIn(entries: Entries, name: string): Buffer | undefined {
  return entries.find(([key]) => key.toString("latin1") === name)?.[1];
}

function numberOf(entries: Entries, name: string): number | null {
  const value = valueIn(entries, name);
  return value && value.length >= 8 ? Number(value.readBigUInt64BE()) : null;
}

function alarmOf(key: Buffer): DatabaseHeader["alarms"] {
  try {
    const wire = new Wire(key);
    const alarm = wire.seek(2, key.length) ? ALARMS[wire.number()] : undefined;
    return alarm ? [alarm] : [];
  } catch {
    return [];
  }
}

/** The IDs need 64 bits, which `JSON.parse` would round. */
function votersIn(confState: Buffer | undefined): string[] | undefined {
  const list = /"voters":\[([\d,]+)\]/.exec(confState?.toString("latin1") ?? "")?.[1];
  return list?.match(/\d{1,20}/g)?.map((digits) => BigInt(digits).toString(16));
}

function memberOf([key, value]: Entries[number], voters: string[] | undefined): DatabaseHeader["members"] {
  const id = key.toString("latin1");
  try {
    const { name, peerURLs, isLearner = false } = storedMember.parse(JSON.parse(value.toString()));
    const peerUrls = (peerURLs ?? []).slice(0, 10).map((url) => clip(redact(url), MAX_NAME_LENGTH));
    // Up to 3.5.25 this bucket may go on calling a promoted voter a learner, so raft's own state decides.
    const member = { id, name: name ? clip(name, MAX_NAME_LENGTH) : null, peerUrls };
    return /^[0-9a-f]{1,16}$/.test(id) ? [{ ...member, isLearner: voters ? !voters.includes(id) : isLearner }] : [];
  } catch {
    return [];
  }
}

export interface HeaderReading {
  readonly header: DatabaseHeader;
  /** A compaction may have removed the key of the last revision, which then shows only here. */
  readonly leastRevision: number;
}

export async function readHeader(
  reader: PageReader,
  buckets: ReadonlyMap<string, Bucket>,
  bad: Visitor["bad"],
): Promise<HeaderReading> {
  const read: Entries[] = [];
  for (const name of HEADER_BUCKETS) read.push(await entriesOf(reader, buckets.get(name), bad));
  const [meta = [], members = [], alarms = [], cluster = []] = read;
  const voters = votersIn(valueIn(meta, "confState"));
  const compactedRevision = numberOf(meta, "finishedCompactRev");
  const listed = members.flatMap((entry) => memberOf(entry, voters));
  const unlisted = (voters ?? []).filter((id) => id.length <= 16 && !listed.some((member) => member.id === id));
  return {
    leastRevision: Math.max(1, compactedRevision ?? 0, numberOf(meta, "scheduledCompactRev") ?? 0),
    header: {
      sizeBytes: reader.meta.pages * reader.meta.pageBytes,
      appliedIndex: numberOf(meta, "consistent_index"),
      compactedRevision,
      clusterVersion:
        /^\d{1,3}\.\d{1,3}/.exec(valueIn(cluster, "clusterVersion")?.toString("latin1") ?? "")?.[0] ?? null,
      alarms: [...new Set(alarms.flatMap(([key]) => alarmOf(key)))].sort(),
      members: [...listed, ...unlisted.map((id) => ({ id, name: null, peerUrls: [], isLearner: false }))],
    },
  };
}
