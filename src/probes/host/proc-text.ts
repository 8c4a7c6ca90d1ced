/** The formats of proc(5). Text that is cut or changed gives null, never a wrong zero. */

/** USER_HZ is 100 on every architecture that etcd runs on. */
export const TICK_MS = 10;
const KERNEL_THREAD_FLAG = 0x200000;

type Text = string | null | undefined;

export function toCount(text: Text): number | null {
  return text && /^\d{1,20}(?:\.\d+)?$/.test(text) ? Number(text) : null;
}

/** The number after a name that starts a line, as in `nr_throttled 4` and `VmRSS: 120 kB`. */
export function field(text: Text, name: string): number | null {
  return toCount(text && new RegExp(`^${name}:?\\s+(\\d+)\\s`, "m").exec(text)?.[1]);
}

export function scaled(value: number | null, factor: number): number | null {
  return value === null ? null : Math.round(value * factor);
}

export interface ProcessStat {
  readonly name: string;
  readonly state: string;
  readonly parent: number;
  readonly isKernelThread: boolean;
  /** Changes whenever it reaps a child. */
  readonly childFaults: number;
  readonly majorFaults: number;
  readonly cpuMs: number;
  /** Of the children that it has reaped. */
  readonly childCpuMs: number;
  /** Since boot. With the PID it names a process, as PIDs are reused. */
  readonly startMs: number;
  readonly residentPages: number;
  /** The CPU that it last ran on. */
  readonly processor: number;
}

export function parseStat(text: Text): ProcessStat | null {
  // The name may hold spaces and brackets.
  const close = text?.lastIndexOf(")") ?? -1;
  if (!text || close < 0) return null;
  const fields = text.slice(close + 2).split(" ", 38);
  const at = (number: number): number => Number(fields[number - 3]);
  const stat = {
    name: text.slice(text.indexOf("(") + 1, close).slice(0, 64),
    state: fields[0] ?? "",
    parent: at(4),
    isKernelThread: (at(9) & KERNEL_THREAD_FLAG) !== 0,
    childFaults: at(11),
    majorFaults: at(12),
    cpuMs: (at(14) + at(15)) * TICK_MS,
    childCpuMs: (at(16) + at(17)) * TICK_MS,
    startMs: at(22) * TICK_MS,
    residentPages: at(24),
    processor: at(39),
  };
  const { parent, childFaults, majorFaults, cpuMs, childCpuMs, startMs, residentPages, processor } = stat;
  const all = parent + childFaults + majorFaults + cpuMs + childCpuMs + startMs + residentPages + processor;
  return Number.isFinite(all) && fields.length === 38 ? stat : null;
}

/** The time in which some task waited. The averages beside it would blur a short stall. */
export function parsePressureMs(text: Text): number | null {
  return scaled(toCount(/^some .*total=(\d+)\n/m.exec(text ?? "")?.[1]), 1 / 1000);
}

export function parseCpuTimes(text: Text): { count: number; busyMs: number; stealMs: number; totalMs: number } | null {
  const ticks = /^cpu +(\d+(?: \d+){7})\s/.exec(text ?? "")?.[1]?.split(" ");
  if (!ticks) return null;
  const [user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0, stealMs = 0] = ticks.map(
    (tick) => Number(tick) * TICK_MS,
  );
  const busyMs = user + nice + system + irq + softirq;
  const count = text?.match(/^cpu\d/gm)?.length ?? 1;
  return { count, busyMs, stealMs, totalMs: busyMs + idle + iowait + stealMs };
}

/** The ranges of `Cpus_allowed_list`, such as 0-3,8. */
export function parseAllowedCpus(status: Text): (readonly [number, number])[] | null {
  const list = /^Cpus_allowed_list:\s+(\d[\d,-]*)\n/m.exec(status ?? "")?.[1];
  return (
    list?.split(",").map((range) => {
      const [first = 0, last = first] = range.split("-").map(Number);
      return [first, last] as const;
    }) ?? null
  );
}

export interface Mount {
  /** `major:minor`. */
  readonly device: string;
  readonly type: string;
  readonly source: string;
}

/** The mount that holds a path: of those with the longest mount point, the last, which hides the others. */
export function mountOf(mountinfo: Text, path: string): Mount | null {
  let found: Mount | null = null;
  let longest = -1;
  for (const [, device = "", escaped = "", type = "", source = ""] of (mountinfo ?? "").matchAll(
    /^\d+ \d+ (\d+:\d+) \S+ (\S+) .*? - (\S+) (\S+)/gm,
  )) {
    const point = escaped.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
    if (point.length < longest || !`${path}/`.startsWith(point === "/" ? "/" : `${point}/`)) continue;
    found = { device, type, source };
    longest = point.length;
  }
  return found;
}

/** A process's folder for one cgroup v1 controller, or else its v2 folder. */
export function cgroupFolder(cgroups: Text, controller: string): string | null {
  const own = new RegExp(`^\\d+:(?:\\w+,)*${controller}(?:,\\w+)*:(/.*)`, "m").exec(cgroups ?? "")?.[1];
  const unified = /^0::(\/.*)/m.exec(cgroups ?? "")?.[1];
  const path = own ?? unified;
  // A path that starts with /.. lies outside this cgroup namespace.
  if (path === undefined || path.startsWith("/..")) return null;
  return `/sys/fs/cgroup${own ? `/${controller}` : ""}${path === "/" ? "" : path}`;
}

/** A cgroup's folder and those of its parents, whose limits apply to it too. The root has no limits. */
export function withParents(folder: string): string[] {
  const parent = folder.slice(0, folder.lastIndexOf("/"));
  return /^\/sys\/fs\/cgroup\/(?!(?:cpu|memory)$)./.test(parent) ? [folder, ...withParents(parent)] : [folder];
}

/** systemd writes the UID's dashes as underscores, and a static pod's UID has none. */
export function podUidOf(cgroups: Text): string | null {
  return /kubepods.*pod([0-9a-f][0-9a-f_-]{31,35})/.exec(cgroups ?? "")?.[1]?.replaceAll("_", "-") ?? null;
}

export function unitOf(cgroups: Text): string | null {
  return /^\d+:(?:name=systemd)?:.*\/([^/\n]{1,200}\.(?:service|scope))(?:\/|$)/m.exec(cgroups ?? "")?.[1] ?? null;
}
