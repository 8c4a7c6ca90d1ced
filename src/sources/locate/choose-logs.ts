import { basename } from "node:path/posix";
import { componentNamed } from "../../text/kubernetes-components.ts";
import { PermissionError } from "../errors.ts";
import type { FileSystem } from "../files/file-system.ts";
import { firstLines, programByLines, programByPath } from "./contents.ts";
import { isArchiveName, isNeverALog, isSystemLog, looksLikeLog } from "./log-names.ts";

/** In a folder of more logs than this, such as a sos report, only those that open with etcd's lines are read. */
export const MAX_UNSEEN_LOGS = 50;
/** Each look is a read of its own, and over ssh a round trip. */
const MAX_LOOKS = { local: Number.POSITIVE_INFINITY, remote: 50 };

export interface Choice {
  readonly paths: readonly string[];
  /** A name or the first lines showed one of them to be etcd's. */
  readonly hasEtcd: boolean;
}

/** Such as another member's log, saved beside a bundle. Other files that hold etcd's lines there only quote them. */
function isCalledEtcd(path: string): boolean {
  return basename(path).includes("etcd") && looksLikeLog(path);
}

/** Picks the logs of etcd and of the programs beside it from all the files in a folder or an archive. */
export class LogChooser {
  /** What the first lines have shown, so that a folder that is followed is not read again at each walk. */
  private readonly seen = new Map<string, string | null>();

  constructor(private readonly files: FileSystem) {}

  async choose(all: readonly string[]): Promise<Choice> {
    const paths = all.filter((path) => !path.endsWith(".tmp") && !isArchiveName(path));
    const byPath = new Map(paths.map((path) => [path, programByPath(path)]));
    const containers = paths.filter((path) => (byPath.get(path) ?? "other") !== "other");
    const unnamed = paths.filter((path) => byPath.get(path) === null && !isNeverALog(path));
    if (containers.some((path) => byPath.get(path) === "etcd")) {
      const beside = unnamed.filter(
        (path) => /audit/.test(path) || componentNamed(basename(path)) || isCalledEtcd(path),
      );
      await this.look(beside);
      const isWanted = (path: string): boolean =>
        this.seen.get(path) === "etcd" ? isCalledEtcd(path) : Boolean(this.seen.get(path));
      return { paths: [...containers, ...beside.filter(isWanted)], hasEtcd: true };
    }
    const logs = paths.filter((path) => looksLikeLog(path) && (byPath.get(path) ?? "other") === "other");
    // Where the looks are limited, they go to the likeliest files first.
    await this.look([...new Set([...logs.filter(isCalledEtcd), ...logs, ...unnamed])]);
    const told = paths.filter((path) => this.seen.get(path));
    const hasEtcd = told.some((path) => this.seen.get(path) === "etcd");
    const unseen = hasEtcd && logs.length > MAX_UNSEEN_LOGS ? [] : logs;
    const chosen = new Set([...containers, ...told, ...unseen, ...unnamed.filter(isSystemLog)]);
    // With nothing to go by, everything is tried, and the reader says what each file turned out to be.
    const isAll = logs.length === 0 && paths.length <= MAX_UNSEEN_LOGS;
    return { paths: isAll || chosen.size === 0 ? paths : [...chosen], hasEtcd };
  }

  private async look(paths: readonly string[]): Promise<void> {
    const room = MAX_LOOKS[this.files.host === null ? "local" : "remote"] - this.seen.size;
    for (const path of paths.filter((path) => !this.seen.has(path)).slice(0, Math.max(0, room))) {
      const [entry] = await this.files.stat([path]).catch((error: unknown) => {
        if (error instanceof PermissionError) return [];
        throw error;
      });
      if (entry?.kind === "file" && entry.sizeBytes > 0)
        this.seen.set(path, programByLines(path, await firstLines(this.files, entry)));
    }
  }
}
