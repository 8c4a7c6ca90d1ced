import { createReadStream, fstatSync, openSync, statSync } from "node:fs";
import { Readable } from "node:stream";
import type { DataPlan } from "../playback/live/data-watch.ts";
import type { Recording } from "../playback/recording/read.ts";
import { certificatesTarget } from "../probes/certificates/index.ts";
import { localPemReader, remotePemReader } from "../probes/certificates/pem-files.ts";
import { metricsTarget } from "../probes/etcd-metrics.ts";
import { localHostFiles, remoteHostFiles } from "../probes/host/files.ts";
import { FoundEndpoints } from "../probes/host/metrics-port.ts";
import type { HostSettings } from "../probes/host/reader.ts";
import { hostTarget } from "../probes/host-stats.ts";
import type { ProbeId } from "../probes/index.ts";
import type { Target } from "../probes/types.ts";
import { type Capture, pipeCapture } from "../sources/capture.ts";
import { InputError } from "../sources/errors.ts";
import { JournalSource } from "../sources/journal/journal-source.ts";
import type { Runner } from "../sources/journal/journalctl.ts";
import { localRunner, remoteRunner } from "../sources/journal/journalctl.ts";
import { PodOrUnitSource } from "../sources/journal/pod-or-unit.ts";
import { PipeSource } from "../sources/pipe.ts";
import type { Source } from "../sources/source.ts";
import { sshFiles } from "../sources/ssh/files.ts";
import { DAY_MS, listInBrief } from "../text/format.ts";
import { explainError } from "./explain-error.ts";
import { type FoundData, findData } from "./find-data.ts";
import { recordingIn } from "./find-recording.ts";
import type { Host } from "./hosts.ts";
import { localHosts, remoteHosts, sshShell } from "./hosts.ts";
import { metricsUrlsOf, type Options } from "./options.ts";

const POD_LOGS = "/var/log/pods";
const STDIN = "standard input";

interface Pipe {
  readonly name: string;
  readonly input: Readable;
}

/** What the command line asks to be read. */
export interface Inputs {
  readonly name: string;
  /** Files or a pipe that the user handed over, as opposed to a live host's pod logs. */
  readonly isCapture: boolean;
  /** All that they hold is among `captures`, but not among `sources`. */
  readonly recordings: readonly Recording[];
  readonly targets: readonly Target<ProbeId>[];
  /** Null if no data folder or backup is to be read. */
  readonly data: DataPlan | null;
  sources(): Source[];
  /** `patient`: wait for a pipe's end, however long it takes. */
  captures(patient: boolean): Promise<Capture[]>;
}

/** `/dev/null` and a terminal are character devices, and are no source. */
function isStdinPiped(): boolean {
  try {
    const stats = fstatSync(0);
    return stats.isFIFO() || stats.isFile() || stats.isSocket();
  } catch {
    return false;
  }
}

function pipeAt(path: string): Pipe | null {
  if (path === "-" || path === "/dev/stdin") return { name: STDIN, input: process.stdin };
  let stats: ReturnType<typeof statSync>;
  try {
    stats = statSync(path);
  } catch {
    // Opening it as a file will say what is wrong.
    return null;
  }
  // Read as a file, a pipe would block a thread that cannot be stopped, and quitting would hang.
  if (stats.isFIFO()) {
    const { Socket } = process.getBuiltinModule("node:net");
    return { name: path, input: new Socket({ fd: openSync(path, "r"), readable: true, writable: false }) };
  }
  return stats.isCharacterDevice() ? { name: path, input: createReadStream(path) } : null;
}

/**
 * `follows`: the command goes on reading, as opposed to reading what is there now.
 * `takesStdin`: with no source, a pipe on standard input is one.
 */
export async function openInputs(
  args: readonly string[],
  options: Options,
  follows = false,
  takesStdin = true,
): Promise<Inputs> {
  if (args.includes("")) throw new InputError("a SOURCE is an empty string; is a shell variable unset?");
  const isRemote = options.ssh.length > 0;
  const readsStdin =
    takesStdin && args.length === 0 && !isRemote && (options.podLogs ?? options.unit) === undefined && isStdinPiped();
  const given = [...new Set(readsStdin ? ["-"] : args)];
  const { unit } = options;
  const looksForLog = given.length === 0 && (options.podLogs ?? unit) === undefined;
  const podLogs = looksForLog ? POD_LOGS : options.podLogs;
  if (isRemote && given.includes("-"))
    throw new InputError("--ssh reads files on the remote host; it cannot be combined with -");
  const pipes = isRemote ? [] : given.map((path) => [path, pipeAt(path)] as const).filter(([, pipe]) => pipe !== null);
  const recordings: Recording[] = [];
  const files = given.filter((one) => !pipes.some(([piped]) => piped === one));
  const {
    folders,
    backups,
    others: paths,
  }: FoundData = isRemote ? { folders: [], backups: [], others: files } : findData(files);
  const opened: Pipe[] = [];
  for (const { name, input } of pipes.flatMap(([, pipe]) => pipe ?? [])) {
    // A pipe that is followed may be silent for long, and the screen must not wait for it.
    const found = follows ? input : await recordingIn(name, input);
    if ("events" in found) recordings.push(found);
    else opened.push({ name, input: follows ? input : Readable.from(found, { objectMode: false }) });
  }

  const shells = [...new Set(options.ssh)].map((destination) => sshShell(destination, options.sudo));
  for (const shell of shells) process.once("exit", () => shell.close());
  const hosts = await (isRemote ? remoteHosts(shells, { paths, podLogs }) : localHosts({ paths, podLogs }));
  const [onlyRecordings] = hosts.flatMap((host) => host.onlyRecordings);
  if (follows && onlyRecordings !== undefined)
    throw new InputError(
      `a recording cannot be followed, and ${onlyRecordings} holds no log; open it with etcdscope replay or etcdscope report`,
    );
  const pipedNames = recordings.map(({ name }) => name);
  for (const host of follows ? [] : hosts) recordings.push(...(await host.recordings(options.since)));

  const places = isRemote ? shells : [null];
  const runners = places.map((shell) => (shell ? remoteRunner(shell) : localRunner));
  const journalOf = (runner: Runner, name: string): Source => {
    // What came shortly before --since tells who the member is.
    const sinceMs = options.since?.at(Date.now());
    return new JournalSource(runner, name, sinceMs === undefined ? null : sinceMs - DAY_MS, explainError);
  };
  const journals = unit === undefined ? [] : runners.map((runner) => journalOf(runner, unit));
  const logHosts = paths.length > 0 || podLogs !== undefined ? hosts : [];
  const sourceOf = (host: Host, index: number): Source => {
    const runner = runners[index];
    return looksForLog && runner
      ? new PodOrUnitSource(host.source(), runner, (name) => journalOf(runner, name))
      : host.source();
  };
  const foundLogHere = given.length === 0 && options.podLogs === undefined;
  const hostSettings: HostSettings = {
    foundLogHere,
    podLogs: podLogs ?? POD_LOGS,
    isOwnLog: ({ name, dataDir }) => foundLogHere || (!!options.hostStats && (name ?? dataDir) === null),
  };
  const samplesHost = options.hostStats ?? ((follows && given.length === 0) || options.data === true);
  const metricsUrls = metricsUrlsOf({ ...options, metrics: options.metrics ?? (follows && samplesHost) });
  const readsData = options.data ?? (follows && samplesHost);
  const dataHosts: DataPlan["hosts"] = (readsData ? places : []).map((shell) => ({
    host: shell?.destination ?? null,
    async files() {
      const { backgroundFiles, remoteFiles } = await import("../probes/data/files.ts");
      return shell ? remoteFiles(sshFiles(shell)) : backgroundFiles;
    },
  }));

  const names = [
    ...pipedNames,
    ...journals.map(({ name }) => name),
    ...hosts.flatMap((host) => host.names),
    ...opened.map(({ name }) => name),
    ...folders.map(({ path }) => path),
    ...backups,
  ];
  return {
    name: listInBrief(names),
    isCapture: (podLogs ?? unit) === undefined && (!isRemote || recordings.length > 0),
    recordings,
    targets: places.flatMap((shell) => {
      const found = new FoundEndpoints();
      const hostFiles = shell ? remoteHostFiles(shell) : localHostFiles();
      return [
        ...metricsUrls.map((url) => metricsTarget(url, shell, { found, orLogged: options.metrics === true })),
        ...(samplesHost ? [hostTarget(hostFiles, hostSettings, metricsUrls.includes(null) ? found : undefined)] : []),
        ...(samplesHost
          ? [certificatesTarget(hostFiles, shell ? remotePemReader(shell) : localPemReader(), hostSettings)]
          : []),
      ];
    }),
    data:
      dataHosts.length + folders.length + backups.length === 0
        ? null
        : {
            hosts: dataHosts,
            folders,
            backups,
            isOn: !isRemote || options.data === true,
            trustsLog: foundLogHere || options.data === true,
            walksAtStart: options.data === true,
          },
    sources: () => [
      ...logHosts.map(sourceOf),
      ...journals,
      ...opened.map(({ name, input }) => new PipeSource(name, input)),
    ],
    async captures(patient) {
      const captures: Capture[] = [];
      for (const host of hosts) captures.push(...(await host.captures()));
      for (const { name, input } of opened) captures.push(await pipeCapture(name, input, patient));
      if (recordings.length === 0) return captures;
      const remarks = hosts.flatMap((host) => host.remarks);
      return (await import("../playback/recording/merge/index.ts")).mergeRecordings(recordings, captures, remarks);
    },
  };
}
