import type { DataFiles } from "../files.ts";
import type { WriteShare } from "../reading.ts";
import { RaftLog, walNames } from "./log.ts";
import { type Cursor, RecordReader, type Stop } from "./records.ts";
import { WriteCounter } from "./writers.ts";

/** A record that is being written can be read half done. One that stays bad for this many looks was repaired or replaced. */
const MAX_BAD_LOOKS = 15;
const KEYS_IN_A_LOOK = 20;

interface Place extends Cursor {
  readonly name: string;
  fileId: string | null;
}

/** Follows the WAL of a running etcd, from the end that it has at the first look. */
export class WalTail {
  log = new RaftLog(null);
  private counter = new WriteCounter();
  private place: Place | null = null;
  private badLooks = 0;

  /** Finds the present end, which only the chain of frames shows: the file is filled with zeros ahead of its records. */
  async start(files: DataFiles, folder: string, hostMs: number): Promise<boolean> {
    const last = walNames((await files.list(folder)) ?? []).at(-1);
    this.log = new RaftLog(null);
    this.place = last ? { name: last.name, fileId: null, offset: 0, crc: null } : null;
    this.badLooks = 0;
    if (!(await this.readOn(files, folder))) return false;
    this.counter = new WriteCounter(hostMs / 1000);
    this.log.counter = this.counter;
    return true;
  }

  /** The writes since the last look. Null if the place was lost, as when the data folder is replaced. */
  async look(files: DataFiles, folder: string, intervalMs: number): Promise<WriteShare[] | null> {
    if (!(await this.readOn(files, folder))) return null;
    this.counter.timePassed(intervalMs / 1000);
    return this.counter.take(KEYS_IN_A_LOOK);
  }

  private async readOn(files: DataFiles, folder: string): Promise<boolean> {
    while (this.place) {
      const { place } = this;
      const { offset } = place;
      const stop = await files.withFile(`${folder}/${place.name}`, async (file): Promise<Stop | null> => {
        place.fileId ??= file.id;
        const isSame = file.id === place.fileId && file.sizeBytes >= offset;
        return isSame ? new RecordReader(file).read(place, this.log.take) : null;
      });
      this.badLooks = stop && "frameEnd" in stop && place.offset === offset ? this.badLooks + 1 : 0;
      if (!stop || this.badLooks > MAX_BAD_LOOKS) break;
      // etcd cuts a file to its last record before it begins the next.
      if (stop.at !== "end-of-file") return true;
      const next = walNames((await files.list(folder)) ?? []).find(({ name }) => name > place.name);
      if (!next) return true;
      // The last records may have been added between that read and the listing.
      await files.withFile(`${folder}/${place.name}`, (file) => new RecordReader(file).read(place, this.log.take));
      this.place = { name: next.name, fileId: null, offset: 0, crc: null };
    }
    this.place = null;
    return false;
  }
}
