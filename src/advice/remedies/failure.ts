import type { Subject } from "../../diagnose/types.ts";
import type { Situation } from "../advisers.ts";
import { searchKernelLog } from "../checks.ts";
import { type Command, lookAt, type NextStep, read } from "../steps.ts";

/** A member's fatal error, or one that it lived through. It is `ongoing` if the member has not served since. */
export interface Failure extends Situation {
  readonly subject: Subject;
  readonly error: string;
}

export const KEEP_DATA = "Nothing shows that its data is damaged: leave the data folder as it is.";

/** The file that the error names, such as `/a/b` in `open /a/b: permission denied`. */
export function fileIn(error: string): string | undefined {
  return /\b(?:open|write|read|mkdir|stat|lstat|rename|remove|sync|chmod|path|dir) ([^\s:,]*[/.][^\s:,)]*)/.exec(
    error,
  )?.[1];
}

/** The data folder as a word of a command. Where no setting was logged, the error may name it. */
export function folderWord({ deployment, error }: Failure): string {
  const named = /^(.+?)\/(?:member\/|\.touch)/.exec(fileIn(error) ?? "")?.[1];
  return (!deployment.settings["data-dir"] && deployment.hostPath(named)) || deployment.dataFolder;
}

/** `then` is a further command for a host that has the folder. */
export function showVolume(failure: Failure, then?: string): Command {
  return (
    failure.deployment.showVolume ?? lookAt("mounts", `findmnt -T ${folderWord(failure)}${then ? `; ${then}` : ""}`)
  );
}

export function checkDisk(advice: string): NextStep {
  return read(advice, searchKernelLog("i/o error|ext4|xfs|remount"));
}
