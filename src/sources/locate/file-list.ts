import { listInBrief } from "../../text/format.ts";
import type { OtherProgram } from "../../text/kubernetes-components.ts";
import type { FileSystem } from "../files/file-system.ts";
import type { KnownClock } from "../source.ts";
import { clockOfLog, SyslogYears } from "./clocks.ts";
import { firstLines, klogIn, programByLines, programOfContainer } from "./contents.ts";
import type { FoundFile, Locator } from "./locate.ts";
import { findOverlaps } from "./overlaps.ts";

/** What became of the files that repeat others. */
interface Repeats {
  /** By ID and path: where a file's own lines begin. */
  readonly newFrom: Map<string, number>;
  /** By family: the first file of the log that it goes on from, how many files lie between, and its own place. */
  readonly joined: Map<string, { readonly first: FoundFile; readonly steps: number; readonly from: string }>;
}

function byStreamAndAge(a: FoundFile, b: FoundFile): number {
  const rank = (file: FoundFile): string => `${file.name.stream}\0${file.name.order}\0${file.entry.path}`;
  return rank(a) < rank(b) ? -1 : 1;
}

/** Of two ways to one log, the pod folder's is kept: it knows the restarts and rotations. */
function preference({ onlyContinues, name }: FoundFile): number {
  return (onlyContinues ? 0 : 4) + (name.isKubelets ? 2 : 0) + (name.origin === null ? 0 : 1);
}

function versionOf({ entry }: FoundFile): string {
  return `${entry.id} ${entry.path}`;
}

/** `kind export logs` holds each log twice, bundles from several nodes overlap, and so do two captures of one log. */
async function findRepeats(files: FileSystem, found: readonly FoundFile[]): Promise<Repeats> {
  const asked = found.filter((file) => !file.onlyContinues);
  const overlaps = await findOverlaps(
    files,
    asked.sort(
      (a, b) => preference(b) - preference(a) || b.entry.sizeBytes - a.entry.sizeBytes || byStreamAndAge(a, b),
    ),
  );
  const repeats: Repeats = { newFrom: new Map(), joined: new Map() };
  for (const [file, { newFrom }] of overlaps) {
    let [first, steps] = [file, 0];
    for (let next = overlaps.get(first); next; next = overlaps.get(first)) [first, steps] = [next.earlier, steps + 1];
    repeats.newFrom.set(versionOf(file), newFrom);
    const joint = { first, steps, from: file.name.order };
    repeats.joined.set(file.name.family, joint);
    // Its container's other restarts belong to the same log.
    if (newFrom !== Number.POSITIVE_INFINITY && file.name.stream !== first.name.stream)
      repeats.joined.set(file.name.stream, joint);
  }
  return repeats;
}

function withoutRepeats(found: readonly FoundFile[], { newFrom, joined }: Repeats): FoundFile[] {
  const kept = found.flatMap((file): FoundFile[] => {
    const skipBytes = newFrom.get(versionOf(file));
    if (skipBytes === Number.POSITIVE_INFINITY) return [];
    const joint = joined.get(file.name.family) ?? joined.get(file.name.stream);
    if (!joint) return [file];
    const { first, steps, from } = joint;
    // An earlier restart or rotation that the other capture lacks is older than all of it.
    const isEarlier = skipBytes === undefined && file.name.order < from;
    const order = `${isEarlier ? "" : `${first.name.order}+${String(steps).padStart(5, "0")}`} ${file.name.order}`;
    const name = { ...file.name, stream: first.name.stream, order };
    return [{ ...file, name, log: { ...file.log, stream: first.log.stream, ...(skipBytes ? { skipBytes } : {}) } }];
  });
  return kept.sort(byStreamAndAge);
}

/** The trouble may be in a file of the same log that was not named. */
function unreadRotations(found: readonly FoundFile[]): string[] {
  const unread = found.filter(({ onlyContinues, entry }) => onlyContinues && entry.sizeBytes > 0);
  if (unread.length === 0) return [];
  const names = listInBrief(unread.map(({ log }) => log.name));
  return [`The same log has other files, which were not read: ${names}. Name them too, or their folder.`];
}

/** The files of all of a host's locators: each once, and oldest first within a stream. */
export class FileList {
  /** The latest listing of etcd's logs had other programs' among them. */
  sawOtherLogs = false;
  private readonly programs = new Map<string, OtherProgram | null>();
  /** The families whose first lines are etcd's, and those that open with klog's lines and name no program. */
  private readonly toldEtcd = new Set<string>();
  private readonly untold = new Set<string>();
  private etcdRepeats: Repeats | undefined;
  private otherRepeats: Repeats | undefined;
  private etcdClock: KnownClock | undefined;
  private readonly syslogYears: SyslogYears;

  constructor(
    private readonly files: FileSystem,
    readonly locators: readonly Locator[],
  ) {
    this.syslogYears = new SyslogYears(files);
  }

  async etcdLogs(): Promise<FoundFile[]> {
    const all = await this.locate(this.locators);
    const found = all.filter(({ log }) => !log.program);
    this.sawOtherLogs = all.length > found.length;
    if (found.length === 0) return [];
    this.etcdRepeats ??= await findRepeats(this.files, found);
    const remarks = this.locators.flatMap((locator) => locator.remarks?.() ?? []);
    const kept = await this.syslogYears.added(withoutRepeats(found, this.etcdRepeats));
    const notes = [...remarks.filter(({ isLoss }) => !isLoss).map(({ text }) => text), ...unreadRotations(found)];
    const loss = remarks.filter(({ isLoss }) => isLoss).map(({ text }) => text);
    // The notes go with the first file that is read.
    const carrier = notes.length + loss.length > 0 ? kept.find(({ onlyContinues }) => !onlyContinues) : undefined;
    return kept.map((file) =>
      file === carrier ? { ...file, log: { ...file.log, notes, loss: loss.join(" ") } } : file,
    );
  }

  /** Those of the apiserver and the other programs beside etcd. */
  async otherLogs(): Promise<FoundFile[]> {
    const beside = this.locators.flatMap((locator) => locator.beside ?? []);
    const all = await this.locate(this.sawOtherLogs ? [...this.locators, ...beside] : beside);
    const found = all.filter(({ log }) => log.program);
    if (found.length === 0) return [];
    this.otherRepeats ??= await findRepeats(this.files, found);
    const clock = await this.clockBeside(all);
    return withoutRepeats(found, this.otherRepeats).map((file) =>
      clock ? { ...file, log: { ...file.log, clock } } : file,
    );
  }

  private async locate(locators: readonly Pick<Locator, "locate">[]): Promise<FoundFile[]> {
    const found: FoundFile[] = [];
    for (const locator of locators) for (const file of await locator.locate()) found.push(file);
    const byId = new Map<string, FoundFile>();
    for (const file of found.sort((a, b) => preference(a) - preference(b))) byId.set(file.entry.id, file);
    const isOneLog = locators.length === 1 && new Set(found.map(({ name }) => name.family)).size === 1;
    const distinct: FoundFile[] = [];
    for (const file of byId.values()) {
      // Given alone, any file is searched for etcd's lines, and the error says what it holds instead.
      const program = isOneLog && file.name.container === null ? null : await this.programOf(file);
      distinct.push(program ? { ...file, log: { ...file.log, program } } : file);
    }
    // A file whose first lines tell nothing may be a component's all the same.
    const clock = this.untold.size > 0 ? await this.clockBeside(distinct) : undefined;
    return distinct.map((file) =>
      clock && this.untold.has(file.name.family) ? { ...file, log: { ...file.log, clock } } : file,
    );
  }

  /** The year and zone of etcd's log, which klog's lines beside it lack. */
  private async clockBeside(all: readonly FoundFile[]): Promise<KnownClock | undefined> {
    const logs = all.filter(({ log, entry, onlyContinues }) => !log.program && !onlyContinues && entry.sizeBytes > 0);
    const stream = (
      logs.find(({ name }) => this.toldEtcd.has(name.family)) ?? logs.find(({ name }) => !this.untold.has(name.family))
    )?.name.stream;
    if (stream === undefined) return undefined;
    // kubelet dates each line itself, and over ssh a second pass would fetch the log twice.
    const isWanted =
      this.files.host === null &&
      (this.untold.size > 0 || all.some(({ log, name }) => log.program && !name.isKubelets));
    const own = logs.filter(({ name }) => name.stream === stream).sort(byStreamAndAge);
    this.etcdClock ??= await clockOfLog(this.files, own, isWanted);
    return this.etcdClock;
  }

  /** Decided once for a file and its rotations, so that no file is read as two programs'. */
  private async programOf({ entry, name }: FoundFile): Promise<OtherProgram | null> {
    if (!this.programs.has(name.family)) {
      const opening = name.container === null ? await firstLines(this.files, entry) : "";
      const program =
        name.container === null ? programByLines(entry.path, opening) : programOfContainer(name.container);
      if (program === "etcd") this.toldEtcd.add(name.family);
      if (program === null && klogIn(opening)) this.untold.add(name.family);
      this.programs.set(name.family, program === "etcd" || program === "other" ? null : program);
    }
    return this.programs.get(name.family) ?? null;
  }
}
