import type { LoggedMember, Reply } from "../types.ts";
import { parseDisk } from "./disks.ts";
import type { HostFiles } from "./files.ts";
import { type EtcdProcess, identify, isNamedAfter, mayBeEtcd, pairUp } from "./find-etcd.ts";
import type { FoundEndpoints } from "./metrics-port.ts";
import type { Footing } from "./neighbours.ts";
import { neighboursAmong, topUsers } from "./neighbours.ts";
import { field, parseCpuTimes, parsePressureMs, scaled, toCount } from "./proc-text.ts";
import { ProcessTable } from "./processes.ts";
import { readEtcd, type Storage, storageOf } from "./read-etcd.ts";
import type { HostReading } from "./reading.ts";
import { hostSampleBetween, showsShortage } from "./sample.ts";

export interface HostSettings {
  readonly podLogs: string;
  /** The log is known to be this host's, as opposed to one that may have been copied here. */
  isOwnLog(member: LoggedMember): boolean;
  /** It was found in this host's usual place, which is proof enough to call an etcd dead that was never seen. */
  readonly foundLogHere: boolean;
}

const NO_PROC: Reply = { problem: "this host has no Linux /proc" };
const NOT_RUNNING: Reply = { problem: "no etcd process is running", isAbsent: true };
const NONE_SEEN: Reply = { problem: "no etcd process can be seen here" };
const NOT_FOUND: Reply = { problem: "no process here has the name and data folder that it logged" };
/** A starting etcd may not have opened its database yet, so its folder is looked for again until it is this old. */
const STARTING_MS = 60_000;
/** A host that is short of CPU must not pay for reading every process at every sample. */
const READ_ALL_EVERY_MS = 10_000;
/** While no log has a process here, and none of them grows. */
const SEARCH_EVERY_MS = 10_000;
const BUSY_BYTES_PER_SECOND = 5_000_000;

/** Reads one host again and again, and remembers what it has found there. */
export class HostReader {
  /** An etcd was short of something at the last reading. */
  isInTrouble = false;
  /** A writer may be about to make trouble. */
  private isEager = false;
  private readAllMs = 0;
  private isRoot: boolean | undefined;
  private readonly table: ProcessTable;
  private identified = new Map<string, EtcdProcess | null>();
  private readonly storages = new WeakMap<EtcdProcess, Storage>();
  private searchedMs = 0;
  /** These three are by the key of the member's stream. */
  private paired = new Set<string>();
  private readonly unfound = new Map<string, { readonly reply: Reply; readonly lastMs: number }>();
  private readonly last = new Map<string, HostReading>();

  constructor(
    private readonly files: HostFiles,
    private readonly settings: HostSettings,
    private readonly endpoints?: FoundEndpoints,
  ) {
    this.table = new ProcessTable(files, mayBeEtcd);
  }

  async read(members: readonly LoggedMember[]): Promise<Map<LoggedMember, Reply>> {
    const { files } = this;
    const [uptime, stat, meminfo, diskstats, hostname, cpu, io, memory] = await files.read(
      [
        "uptime",
        "stat",
        "meminfo",
        "diskstats",
        "sys/kernel/hostname",
        "pressure/cpu",
        "pressure/io",
        "pressure/memory",
      ].map((name) => `/proc/${name}`),
    );
    const uptimeMs = scaled(toCount(uptime?.split(" ")[0]), 1000);
    if (uptimeMs === null) return new Map(members.map((member) => [member, NO_PROC]));
    // An etcd that has started says so in its log.
    const hasNews = members.some(
      ({ stream, lastMs }) => this.unfound.get(stream.key)?.lastMs !== lastMs && !this.paired.has(stream.key),
    );
    if (this.paired.size === 0 && !hasNews && uptimeMs - this.searchedMs < SEARCH_EVERY_MS)
      return new Map(members.map((member) => [member, this.unfound.get(member.stream.key)?.reply ?? NOT_FOUND]));
    this.searchedMs = uptimeMs;
    await this.table.refresh(uptimeMs, this.isEager || hasNews || this.paired.size === 0);
    const etcds = await this.findEtcds(uptimeMs);
    const pairs = pairUp(members, etcds, hostname?.trim() ?? "", this.settings.isOwnLog);

    const host = {
      uptimeMs,
      cpu: parseCpuTimes(stat),
      pressureMs: { cpu: parsePressureMs(cpu), io: parsePressureMs(io), memory: parsePressureMs(memory) },
      memory: {
        totalBytes: scaled(field(meminfo, "MemTotal"), 1024),
        availableBytes: scaled(field(meminfo, "MemAvailable"), 1024),
      },
    };
    const first = this.table.get(1);
    // Even root may be kept from a protected first process.
    this.isRoot ??= field((await files.read(["/proc/self/status"]))[0], "Uid") === 0;
    const missing = [
      ...(host.pressureMs.cpu === null ? ["no pressure figures, as the kernel was not started with psi=1"] : []),
      ...(first?.writeBytes === null && !this.isRoot
        ? ["no disk use of other users' processes, which needs root"]
        : []),
      ...(first ? [] : ["other users' processes are hidden"]),
    ];

    const replies = new Map<LoggedMember, Reply>();
    const found: [LoggedMember, HostReading, Footing][] = [];
    const wasInTrouble = this.isInTrouble;
    this.isInTrouble = false;
    this.isEager = false;
    for (const member of members) {
      const etcd = pairs.get(member);
      if (etcd) await this.endpoints?.note(files, member, etcd);
      const before = this.last.get(member.stream.key) ?? null;
      const storage = etcd && (this.storages.get(etcd) ?? (await storageOf(files, etcd, member.dataDir)));
      if (etcd && storage?.dataDir) this.storages.set(etcd, storage);
      const own = etcd && storage && (await readEtcd(files, etcd, storage));
      if (!own) {
        const hasEnded = before && !etcds.some(({ pid }) => pid === before.etcd.pid);
        const isOthers = etcds.every(({ name }) => name !== null && member.name !== null && name !== member.name);
        const isHere = this.settings.foundLogHere || isNamedAfter(member, hostname?.trim() ?? "");
        // In a container that lacks the host's PID namespace, or with hidepid, a running etcd is not seen either.
        const seesAll = first?.stat.name === "systemd" || this.table.get(2)?.stat.name === "kthreadd";
        const isGone = etcd || hasEnded || (isOthers && isHere && seesAll);
        const reply = isGone ? NOT_RUNNING : etcds.length === 0 ? NONE_SEEN : NOT_FOUND;
        replies.set(member, reply);
        this.unfound.set(member.stream.key, { reply, lastMs: member.lastMs });
        continue;
      }
      const reading: HostReading = {
        ...host,
        etcd: own.etcd,
        disks: own.footing.disks.flatMap((device) => parseDisk(diskstats, device) ?? []),
        space: own.space,
        processes: [],
        missing: [...missing, ...own.missing],
      };
      const sample = hostSampleBetween(before, reading);
      this.isInTrouble ||= showsShortage(sample);
      this.isEager ||= (sample.disk?.writeBytesPerSecond ?? 0) >= BUSY_BYTES_PER_SECOND;
      this.last.set(member.stream.key, reading);
      found.push([member, reading, own.footing]);
    }
    this.isEager ||= this.isInTrouble;
    this.paired = new Set(found.map(([{ stream }]) => stream.key));
    if (this.isInTrouble && (!wasInTrouble || uptimeMs - this.readAllMs >= READ_ALL_EVERY_MS)) {
      await this.table.look(uptimeMs, true);
      this.readAllMs = uptimeMs;
    }
    const neighbours = found.length > 0 ? await neighboursAmong(files, this.table.notable, this.settings.podLogs) : [];
    for (const [member, reading, footing] of found)
      replies.set(member, { text: JSON.stringify({ ...reading, processes: topUsers(neighbours, footing) }) });
    return replies;
  }

  private async findEtcds(uptimeMs: number): Promise<EtcdProcess[]> {
    const found = new Map<string, EtcdProcess | null>();
    for (const candidate of this.table.notable.filter(({ stat }) => mayBeEtcd(stat))) {
      const key = `${candidate.pid} ${candidate.stat.startMs}`;
      const known = this.identified.get(key);
      const isSettled = known !== undefined && (known?.walDir || uptimeMs - candidate.stat.startMs > STARTING_MS);
      found.set(key, isSettled ? known : await identify(this.files, candidate));
    }
    this.identified = found;
    return [...found.values()].filter((etcd) => etcd !== null);
  }
}
