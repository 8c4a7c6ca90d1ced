import { normalize } from "node:path";
import { isatty } from "node:tty";
import { compact } from "es-toolkit";
import { ArchiveFiles } from "../sources/archives/archive-files.ts";
import { type Capture, fileCaptures } from "../sources/capture.ts";
import { DisconnectedError, InputError } from "../sources/errors.ts";
import { FileSource } from "../sources/files/file-source.ts";
import type { FileSystem } from "../sources/files/file-system.ts";
import { localFiles } from "../sources/files/local-files.ts";
import type { FoundFile, Locator } from "../sources/locate/locate.ts";
import { pathLocator } from "../sources/locate/paths.ts";
import { podLogLocator } from "../sources/locate/pod-logs.ts";
import type { Source } from "../sources/source.ts";
import { sshFiles } from "../sources/ssh/files.ts";
import { LateSource } from "../sources/ssh/late-source.ts";
import { SshShell } from "../sources/ssh/shell.ts";
import { explainError } from "./explain-error.ts";

export interface FolderWithRecordings {
  readonly folder: string;
  readonly recordingFiles: readonly string[];
}

/** Which files to read on each host. */
export interface Wanted {
  readonly paths: readonly string[];
  readonly podLogs: string | undefined;
  /** These need hold no log. */
  readonly besideRecordings?: readonly FolderWithRecordings[];
}

export interface Host {
  readonly names: readonly string[];
  /** Why it could not be reached, if it is down. */
  readonly problem: DisconnectedError | null;
  source(): Source;
  captures(): Promise<Capture[]>;
}

/** Null if the folder holds nothing else. */
async function logsBeside(
  files: FileSystem,
  { folder, recordingFiles }: FolderWithRecordings,
): Promise<Locator | null> {
  const all = await pathLocator(files, folder);
  const read = new Set(recordingFiles);
  const locate = async (): Promise<FoundFile[]> =>
    (await all.locate()).filter(({ entry }) => !read.has(normalize(entry.path)));
  return (await locate()).length > 0 ? { ...all, locate } : null;
}

async function hostWith(hostFiles: FileSystem, { paths, podLogs, besideRecordings = [] }: Wanted): Promise<Host> {
  const files = new ArchiveFiles(hostFiles);
  if (podLogs !== undefined && files.host === null && (await files.stat([podLogs]))[0]?.kind === "file")
    throw new InputError(`--pod-logs takes a folder, and ${podLogs} is a file; give a file without the flag`);
  const locators: Locator[] = podLogs === undefined ? [] : [podLogLocator(files, podLogs)];
  for (const path of paths) locators.push(await pathLocator(files, path));
  for (const folder of besideRecordings) locators.push(...compact([await logsBeside(files, folder)]));
  return {
    names: locators.map(({ name }) => name),
    problem: null,
    source: () => new FileSource(files, locators, explainError),
    captures: () => fileCaptures(files, locators),
  };
}

export async function localHosts(wanted: Wanted): Promise<Host[]> {
  const host = await hostWith(localFiles, wanted);
  return host.names.length > 0 ? [host] : [];
}

/** ssh asks for a password on the terminal, so where there is one, a slow login is waited for longer. */
export function sshShell(destination: string, sudo: boolean): SshShell {
  const sayWaiting = (): unknown => process.stderr.write(`etcdscope: still waiting for the login to ${destination}\n`);
  const hasTerminal = [0, 1, 2].some((descriptor) => isatty(descriptor));
  return new SshShell(destination, sudo, hasTerminal ? sayWaiting : undefined);
}

async function remoteHost(shell: SshShell, wanted: Wanted): Promise<Host> {
  const reach = async (): Promise<Host> => {
    await shell.run("true");
    return hostWith(sshFiles(shell), wanted);
  };
  try {
    return await reach();
  } catch (problem) {
    if (!(problem instanceof DisconnectedError)) throw problem;
    return {
      names: [shell.destination],
      problem,
      source: () => new LateSource(shell.destination, problem, async () => (await reach()).source(), explainError),
      captures: async () => [],
    };
  }
}

/** For each host that is down, its name and why. */
function problemsOf(hosts: readonly Host[]): string[] {
  return hosts.flatMap(({ problem }) => problem?.message ?? []);
}

/** A host that is down may be the very outage that is being looked at, so the others are read without it. */
export async function remoteHosts(shells: readonly SshShell[], wanted: Wanted): Promise<Host[]> {
  const hosts: Host[] = [];
  // One at a time, so that each password or host-key prompt has the terminal to itself.
  for (const shell of shells) hosts.push(await remoteHost(shell, wanted));
  const problems = problemsOf(hosts);
  if (problems.length === hosts.length)
    throw new InputError(`${problems.join("; ")}; check that this works: ssh ${shells[0]?.destination}`);
  return hosts;
}
