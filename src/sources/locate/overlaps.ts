import { uniq, uniqBy } from "es-toolkit";
import { MINUTE_MS } from "../../text/format.ts";
import { plainBytes } from "../decode.ts";
import { DisconnectedError, InputError } from "../errors.ts";
import { fileChunks } from "../files/chunks.ts";
import type { FileSystem } from "../files/file-system.ts";
import { DamagedGzipError } from "../inflate.ts";
import { ETCD_LINE, OPENING_BYTES } from "./contents.ts";
import type { FoundFile } from "./locate.ts";

/** How one capture of a log goes on from another. */
export interface Overlap {
  readonly earlier: FoundFile;
  /** Where its own lines begin. Infinity if it has none. */
  readonly newFrom: number;
}

/** A record without its wrapper, which differs between `kubectl logs`, kubelet's file and the journal. */
const RECORD =
  /(?:\{"level":|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+ [A-Z] \||[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} ).{0,2000}/g;
const TIMED_LINE = /^.{0,300}\d\d:\d\d:\d\d.{0,2000}/gm;
const DATE = /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)/;
const KLOG_DATE = /^[IWEF](\d\d)(\d\d) /;
/** Two members that have each written only a line or so would look like copies. */
const MIN_COMMON_BYTES = 256;
const MAX_LINE_LENGTH = 1024 * 1024;

interface Opening {
  readonly file: FoundFile;
  readonly pattern: RegExp;
  readonly record: string;
  readonly atMs: number;
}

interface Block {
  readonly text: string;
  readonly offset: number;
}

function timeOf(record: string): number {
  // Any leap year will do for klog's lines, as they are compared only with each other.
  const [, date, time] = DATE.exec(record.replace(KLOG_DATE, "2000-$1-$2 ")) ?? [];
  return Date.parse(`${date}T${time}Z`);
}

/** Another program's record among etcd's. A syslog has those, and the journal of etcd's unit has not. */
function isForeign(record: string, opening: Opening): boolean {
  return !ETCD_LINE.test(record) && ETCD_LINE.test(opening.record);
}

/** Whole lines, one character to a byte. A last line without its end may be cut, and is left off. */
async function* blocksOf(files: FileSystem, { entry }: FoundFile, bytes = files.readBytes): AsyncGenerator<Block> {
  let carried = "";
  let offset = 0;
  try {
    for await (const chunk of plainBytes(fileChunks(files, entry, 0, bytes))) {
      const text = carried + chunk.toString("latin1");
      const end = text.lastIndexOf("\n") + 1 || (text.length > MAX_LINE_LENGTH ? text.length : 0);
      yield { text: text.slice(0, end), offset };
      carried = text.slice(end);
      offset += end;
    }
  } catch (error) {
    // Reading the file itself will say what is wrong with it.
    if (error instanceof DisconnectedError || !(error instanceof InputError || error instanceof DamagedGzipError))
      throw error;
  }
}

/** In a journal or a syslog, etcd's first record may come after megabytes of other programs' lines. */
async function openingOf(files: FileSystem, file: FoundFile): Promise<Opening | null> {
  const opening = (text: string, isWanted: (record: string) => boolean): Opening | null => {
    for (const pattern of [RECORD, TIMED_LINE]) {
      const record = text.match(pattern)?.find(isWanted);
      if (record) return { file, pattern, record, atMs: timeOf(record) };
    }
    return null;
  };
  const etcdsIn = (text: string): Opening | null =>
    ETCD_LINE.test(text) ? opening(text, (record) => ETCD_LINE.test(record)) : null;
  let head = "";
  for await (const { text } of blocksOf(files, file, OPENING_BYTES)) {
    head = text;
    break;
  }
  // Among the hundreds of other logs in a bundle, comparing each with each would take minutes.
  const anyones = file.log.named || file.log.program ? opening(head, () => true) : null;
  if (file.log.program) return anyones;
  const early = etcdsIn(head);
  if (early) return early;
  // Each read over ssh is a round trip, so the rest is searched in large blocks.
  for await (const { text } of blocksOf(files, file, Math.min(files.readBytes, file.entry.sizeBytes + 1))) {
    const late = etcdsIn(text);
    if (late) return late;
  }
  return anyones;
}

/** The records from the first that is `sought`'s. */
async function* recordsFrom(files: FileSystem, log: Opening, sought: Opening): AsyncGenerator<Block[]> {
  let isFound = false;
  for await (const { text, offset } of blocksOf(files, log.file)) {
    const from: number = isFound ? 0 : text.indexOf(sought.record);
    isFound ||= from >= 0;
    if (!isFound) continue;
    yield Array.from(text.slice(from).matchAll(sought.pattern), (match) => ({
      text: match[0],
      offset: offset + text.lastIndexOf("\n", from + match.index) + 1,
    }));
  }
}

/** Up to this many, searching a block for each record is quicker than taking the block apart. */
const FEW_RECORDS = 16;

/** The openings of all the logs, to look for in each of them in one pass. */
class SoughtRecords {
  private readonly byRecord = new Map<string, Opening[]>();
  private readonly patterns: readonly RegExp[];
  /** For etcd and for each other program, whose times cannot be compared: when its last log opens. */
  private readonly latestMs = new Map<string | undefined, number>();

  constructor(openings: readonly Opening[]) {
    for (const opening of openings) {
      const alike = this.byRecord.get(opening.record) ?? [];
      alike.push(opening);
      this.byRecord.set(opening.record, alike);
      const { program } = opening.file.log;
      this.latestMs.set(program, Math.max(this.latestMs.get(program) ?? 0, opening.atMs || Number.POSITIVE_INFINITY));
    }
    this.patterns = uniq(openings.map(({ pattern }) => pattern));
  }

  /** The logs that open with a record that this one holds. */
  async heldBy(files: FileSystem, log: Opening): Promise<Opening[]> {
    const records = new Set<string>();
    const latestMs = this.latestMs.get(log.file.log.program) ?? 0;
    for await (const { text } of blocksOf(files, log.file, Math.min(files.readBytes, log.file.entry.sizeBytes + 1))) {
      for (const record of this.recordsIn(text)) records.add(record);
      const last = text
        .slice(-4096)
        .match(log.pattern)
        ?.findLast((record) => !isForeign(record, log));
      if (timeOf(last ?? "") > latestMs + MINUTE_MS) break;
    }
    return [...records].flatMap((record) => this.byRecord.get(record) ?? []);
  }

  private recordsIn(text: string): string[] {
    if (this.byRecord.size <= FEW_RECORDS) return [...this.byRecord.keys()].filter((record) => text.includes(record));
    return this.patterns.flatMap((pattern) => text.match(pattern)?.filter((record) => this.byRecord.has(record)) ?? []);
  }
}

/** Null unless the two agree, record by record of etcd's, from the later one's first until one of them ends. */
async function compare(files: FileSystem, log: Opening, later: Opening): Promise<Overlap | null> {
  const earlier = log.file;
  const theirs = recordsFrom(files, log, later);
  let expected: Block[] = [];
  let commonBytes = 0;
  try {
    for await (const records of recordsFrom(files, later, later)) {
      for (const { text, offset } of records) {
        for (let their = expected.at(-1); their?.text !== text; their = expected.at(-1)) {
          if (their && !isForeign(their.text, later)) break;
          if (expected.pop()) continue;
          const next = await theirs.next();
          if (next.done) return commonBytes >= MIN_COMMON_BYTES ? { earlier, newFrom: offset } : null;
          expected = next.value.reverse();
        }
        if (expected.at(-1)?.text === text) commonBytes += expected.pop()?.text.length ?? 0;
        else if (!isForeign(text, later)) return null;
      }
    }
    return commonBytes >= MIN_COMMON_BYTES ? { earlier, newFrom: Number.POSITIVE_INFINITY } : null;
  } finally {
    await theirs.return(undefined);
  }
}

function mayOverlap({ name: a, log }: FoundFile, { name: b, log: other }: FoundFile): boolean {
  if (a.family === b.family || log.program !== other.program) return false;
  if (a.stream === b.stream && a.isKubelets) return false;
  return a.origin === null || b.origin === null || a.origin === b.origin;
}

/** The files that repeat an earlier one, wholly or at their start, oldest first. `found` is in order of preference. */
export async function findOverlaps(files: FileSystem, found: readonly FoundFile[]): Promise<Map<FoundFile, Overlap>> {
  const openings: Opening[] = [];
  // All files of one container may overlap with the same others, so one stands for them all.
  const kinds = uniqBy(found, ({ name }) => (name.isKubelets ? name.stream : name.family));
  for (const file of found.filter((one) => kinds.some((other) => mayOverlap(one, other)))) {
    const opening = await openingOf(files, file);
    if (opening) openings.push(opening);
  }
  // Within one second, the longer file is the more likely to hold the other.
  openings.sort(
    (a, b) => a.atMs - b.atMs || (a.record === b.record ? 0 : b.file.entry.sizeBytes - a.file.entry.sizeBytes),
  );
  const overlaps = new Map<FoundFile, Overlap>();
  const follows = (file: FoundFile, other: FoundFile): boolean => {
    const earlier = overlaps.get(file)?.earlier;
    return earlier !== undefined && (earlier === other || follows(earlier, other));
  };
  const sought = new SoughtRecords(openings);
  const holders = new Map(openings.map((opening): [Opening, Opening[]] => [opening, []]));
  for (const log of openings) for (const later of await sought.heldBy(files, log)) holders.get(later)?.push(log);
  for (const later of openings.toReversed()) {
    for (const log of holders.get(later) ?? []) {
      const { file, atMs } = log;
      if (atMs > later.atMs) continue;
      if (!mayOverlap(file, later.file) || follows(file, later.file)) continue;
      const best = overlaps.get(later.file)?.newFrom ?? 0;
      const overlap = best === Number.POSITIVE_INFINITY ? null : await compare(files, log, later);
      if (overlap && overlap.newFrom > best) overlaps.set(later.file, overlap);
    }
  }
  return overlaps;
}
