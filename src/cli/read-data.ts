import { basename } from "node:path";
import { folderOf } from "../playback/live/data-needs.ts";
import type { DataPlan } from "../playback/live/data-watch.ts";
import { WalkOvertakenError } from "../probes/data/database/walk.ts";
import { blockingFiles, type DataFiles, pacedFiles } from "../probes/data/files.ts";
import { type FolderPaths, inspectBackup, inspectFolder } from "../probes/data/inspect.ts";
import type { DataReading } from "../probes/data/reading.ts";
import { InputError, PermissionError } from "../sources/errors.ts";
import { reduce } from "../store/reducer.ts";
import { membersOf } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { NO_TIME } from "../text/format.ts";

/** The files hold no time, so the same folder gives the same report on any day. `origin` is its member's stream. */
function take(state: State, reading: DataReading, origin: string | null = null): void {
  const { path, isBackup } = reading;
  const stream = { key: path, label: isBackup ? basename(path) : path, origin, host: null };
  reduce(state, {
    type: "probe",
    probe: "data",
    stream,
    atMs: NO_TIME,
    steadyMs: 0,
    reply: { text: JSON.stringify(reading) },
  });
}

/** A stopped member's folder is read at full speed. A running one shares its disk with us. */
async function filesFor({ snap }: FolderPaths): Promise<DataFiles> {
  const isRunning = await blockingFiles.withFile(`${snap}/db`, async (file) => blockingFiles.isLocked(file));
  return isRunning ? pacedFiles(blockingFiles) : blockingFiles;
}

async function readFolder(paths: FolderPaths): Promise<DataReading> {
  try {
    return await inspectFolder(await filesFor(paths), paths);
  } catch (error) {
    if (!(error instanceof WalkOvertakenError)) throw error;
    throw new InputError(
      `${paths.path}: etcd replaced the database while it was read, or changes it too fast; try again`,
    );
  }
}

/** Reads the data folders and backups that were given as sources. */
export async function readNamedData(state: State, { folders, backups }: DataPlan): Promise<void> {
  for (const paths of folders) take(state, await readFolder(paths));
  for (const path of backups) take(state, await inspectBackup(blockingFiles, path));
}

/** `--data`: reads the folder of each member whose log was read. Returns a sentence for each that could not be. */
export async function readMembersData(state: State, { hosts }: DataPlan): Promise<string[]> {
  if (hosts.some(({ host }) => host !== null))
    return ["No data folder was read: over ssh, --data follows the WAL, which needs --for."];
  const unread: string[] = [];
  for (const member of hosts.length > 0 ? membersOf(state).filter(({ data }) => !data) : []) {
    const paths = folderOf(member, true);
    try {
      if (!paths) throw new InputError("neither its log nor a process names it; give the folder as a source");
      const reading = await readFolder(paths);
      if (reading.id && member.id && reading.id !== member.id)
        throw new InputError(`${paths.path} is another member's`);
      take(state, reading, member.streams.at(-1)?.ref.key);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const why = error instanceof PermissionError ? "reading it needs root" : error.message;
      unread.push(`The data folder of ${member.label} was not read: ${why}.`);
    }
  }
  return unread;
}
