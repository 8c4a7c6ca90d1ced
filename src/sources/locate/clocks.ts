import { groupBy } from "es-toolkit";
import { DAY_MS, NO_TIME } from "../../text/format.ts";
import { syslogTime, yearAfter } from "../../text/syslog-time.ts";
import { plainBytes } from "../decode.ts";
import { InputError } from "../errors.ts";
import { fileChunks, openingOf } from "../files/chunks.ts";
import type { FileSystem } from "../files/file-system.ts";
import { DamagedGzipError } from "../inflate.ts";
import type { KnownClock } from "../source.ts";
import { clockIn, firstLines } from "./contents.ts";
import type { FoundFile } from "./locate.ts";

const OWN_TIME = '"ts":"';
const TIME_FIELD_BYTES = 48;
/** Only a log that is garbage changes its zone more often. */
const MAX_ZONE_MARKS = 100;
const SYSLOG_OPENING_BYTES = 256;

function clockAt(chunk: Buffer, at: number): KnownClock[] {
  const field = at < 0 ? "" : chunk.toString("latin1", at, at + TIME_FIELD_BYTES);
  const clock = field.includes('"', OWN_TIME.length) ? clockIn(field) : undefined;
  return clock ? [clock] : [];
}

/** Its first and last times, and all between them if the zone may have changed there. */
function clocksIn(chunk: Buffer): KnownClock[] {
  const ends = [chunk.indexOf(OWN_TIME), chunk.lastIndexOf(OWN_TIME, -TIME_FIELD_BYTES)].flatMap((at) =>
    clockAt(chunk, at),
  );
  const [first, last] = ends;
  if (!first || (first.zoneOffsetMs === last?.zoneOffsetMs && last.atMs - first.atMs < DAY_MS)) return ends;
  const all: KnownClock[] = [];
  for (let at = chunk.indexOf(OWN_TIME); at >= 0; at = chunk.indexOf(OWN_TIME, at + 1)) all.push(...clockAt(chunk, at));
  return all;
}

/** When one stream's log begins, and in which zone. `readsAll`: also when it changes its zone, and when it ends. */
export async function clockOfLog(
  files: FileSystem,
  oldestFirst: readonly FoundFile[],
  readsAll: boolean,
): Promise<KnownClock | undefined> {
  const first = oldestFirst[0] && clockIn(await firstLines(files, oldestFirst[0].entry));
  if (!first || !readsAll) return first;
  const later: KnownClock[] = [];
  let last = first;
  for (const { entry } of oldestFirst) {
    try {
      for await (const chunk of plainBytes(fileChunks(files, entry))) {
        for (const clock of clocksIn(chunk).filter(({ atMs }) => atMs >= first.atMs)) {
          if (clock.zoneOffsetMs !== last.zoneOffsetMs && later.length < MAX_ZONE_MARKS) later.push(last, clock);
          last = clock;
        }
      }
    } catch (error) {
      // Reading the file itself will say what is wrong with it.
      if (!(error instanceof InputError || error instanceof DamagedGzipError)) throw error;
    }
  }
  return { ...first, later: [...later, last] };
}

/** Each rotation of a syslog is parsed by itself, so it has to be told whether New Year came before it. */
export class SyslogYears {
  /** By a file's ID and path: the time of its first line, without a year. */
  private readonly openings = new Map<string, number>();

  constructor(private readonly files: FileSystem) {}

  /** `found` has each stream's files oldest first. */
  async added(found: readonly FoundFile[]): Promise<FoundFile[]> {
    const plain = found.filter(
      ({ name, onlyContinues }) => name.container === null && !name.isKubelets && !onlyContinues,
    );
    const opensMs = new Map<FoundFile, number>();
    for (const rotations of Object.values(groupBy(plain, ({ name }) => name.stream))) {
      let earlierMs = NO_TIME;
      for (const file of rotations.length > 1 ? rotations : []) {
        const yearlessMs = await this.openingOf(file);
        if (Number.isNaN(yearlessMs)) continue;
        earlierMs = yearAfter(yearlessMs, earlierMs);
        opensMs.set(file, earlierMs);
      }
    }
    return found.map((file) =>
      opensMs.has(file) ? { ...file, log: { ...file.log, opensMs: opensMs.get(file) } } : file,
    );
  }

  private async openingOf({ entry }: FoundFile): Promise<number> {
    const key = `${entry.id} ${entry.path}`;
    const chunks = plainBytes(fileChunks(this.files, entry, 0, 16 * SYSLOG_OPENING_BYTES));
    const yearlessMs = this.openings.get(key) ?? syslogTime(await openingOf(chunks, SYSLOG_OPENING_BYTES));
    if (entry.sizeBytes > 0) this.openings.set(key, yearlessMs);
    return yearlessMs;
  }
}
