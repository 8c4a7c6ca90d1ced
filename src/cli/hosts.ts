import { isatty } from "node:tty";
import { uniqBy } from "es-toolkit";
import type { Recording } from "../playback/recording/read.ts";
import { ArchiveFiles } from "../sources/archives/archive-files.ts";
import { type Capture, fileCaptures } from "../sources/capture.ts";
import { DisconnectedError, InputError } from "../sources/errors.ts";
import { FileSource } from "../sources/files/file-source.ts";
import type { FileSystem } from "../sources/files/file-system.ts";
import { localFiles } from "../sources/files/local-files.ts";
import type { Remark } from "../sources/locate/locate.ts";
import { pathLocator } from "../sources/locate/paths.ts";
import { podLogLocator } from "../sources/locate/pod-logs.ts";
import type { Source } from "../sources/source.ts";
import { sshFiles } from "../sources/ssh/files.ts";
import { LateSource } from "../sources/ssh/late-source.ts";
import { SshShell } from "../sources/ssh/shell.ts";
import { explainError } from "./explain-error.ts";
import { type Contents, contentsOf, readRecordings } from "./find-recording.ts";
import type { TimeOption } from "./typed-time.ts";

/** Which files to read on each host. */
export interface Wanted {
  readonly paths: readonly string[];
  readonly podLogs: string | undefined;
}

export interface Host {
  readonly names: readonly string[];
  /** Why it could not be reached, if it is down. */
  readonly problem: DisconnectedError | null;
  /** The names of the sources that hold recordings and no log. */
  readonly onlyRecordings: readonly string[];
  /** What the search of those left out. */
  readonly remarks: readonly Remark[];
  recordings(since?: TimeOption): Promise<Recording[]>;
  source(): Source;
  captures(): Promise<Capture[]>;
}

async function hostWith(hostFiles: FileSystem, { paths, podLogs }: Wanted): Promise<Host> {
  const files = new ArchiveFiles(hostFiles);
  if (podLogs !== undefined && files.host === null && (await files.stat([podLogs]))[0]?.kind === "file")
    throw new InputError(`--pod-logs takes a folder, and ${podLogs} is a file; give a file without the flag`);
  const pods = podLogs === undefined ? [] : [podLogLocator(files, podLogs)];
  const given: (Contents & { readonly name: string })[] = [];
  for (const path of paths) {
    const locator = await pathLocator(files, path);
    given.push({ name: locator.name, ...(await contentsOf(files, locator)) });
  }
  const locators = [...pods, ...given.flatMap(({ logs }) => logs ?? [])];
  const recordings = uniqBy(
    given.flatMap((one) => one.recordings),
    ({ entry }) => entry.id,
  );
  return {
    names: [...pods, ...given].map(({ name }) => name),
    problem: null,
    onlyRecordings: given.flatMap(({ name, logs }) => (logs ? [] : name)),
    remarks: given.flatMap(({ remarks }) => remarks),
    recordings: (since) => readRecordings(files, recordings, { since, hasLogs: locators.length > 0 }),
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
      onlyRecordings: [],
      remarks: [],
      recordings: async () => [],
      source: () => new LateSource(shell.destination, problem, async () => (await reach()).source(), explainError),
      captures: () => Promise.reject(problem),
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
