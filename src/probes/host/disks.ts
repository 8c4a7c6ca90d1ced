import type { HostFiles } from "./files.ts";
import { type Mount, toCount } from "./proc-text.ts";
import type { DiskReading } from "./reading.ts";

const SECTOR_BYTES = 512;
/** LVM on LUKS on RAID on partitions is four deep. */
const MAX_DEPTH = 6;

/** The whole disks below a partition or a device-mapper or md device. That is where neighbours meet. */
async function disksBelow(files: HostFiles, device: string, depth = 0): Promise<string[]> {
  const folder = `/sys/dev/block/${device}`;
  const [partition, parent] = await files.read([`${folder}/partition`, `${folder}/../dev`]);
  const slaves = (await files.list(`${folder}/slaves`)).map((name) => `${folder}/slaves/${name}/dev`);
  const below = (partition ? [parent] : await files.read(slaves)).flatMap((text) => text?.trim() ?? []);
  if (below.length === 0 || depth >= MAX_DEPTH) return [device];
  const disks = await Promise.all(below.map((next) => disksBelow(files, next, depth + 1)));
  return [...new Set(disks.flat())];
}

/** btrfs gives its mounts no device number, but names the device. */
async function deviceOf(files: HostFiles, { device, source }: Mount): Promise<string | null> {
  if (!device.startsWith("0:")) return device;
  const [, mapped, name] = /^\/dev\/(mapper\/)?([\w.+-]+)$/.exec(source) ?? [];
  if (!name) return null;
  const all = mapped ? await files.list("/sys/class/block") : [];
  const mappedNames = await files.read(all.map((block) => `/sys/class/block/${block}/dm/name`));
  const block = mapped ? all[mappedNames.findIndex((text) => text?.trim() === name)] : name;
  return (await files.read([`/sys/class/block/${block}/dev`]))[0]?.trim() ?? null;
}

/** As `major:minor`. Empty for NFS, ZFS, overlay and tmpfs, which have no row in /proc/diskstats. */
export async function disksOf(files: HostFiles, mount: Mount): Promise<string[]> {
  const device = await deviceOf(files, mount);
  return device ? disksBelow(files, device) : [];
}

export function parseDisk(diskstats: string | null | undefined, device: string): DiskReading | null {
  if (!/^\d+:\d+$/.test(device)) return null;
  const row = new RegExp(`^ *${device.replace(":", " +")} (\\S{1,64})((?: +\\d{1,20}){11,})\\n`, "m").exec(
    diskstats ?? "",
  );
  if (!row) return null;
  const fields = row[2]?.split(/ +/) ?? [];
  const at = (number: number): number => Number(fields[number]);
  return {
    name: row[1] ?? "",
    reads: at(1),
    readBytes: at(3) * SECTOR_BYTES,
    readMs: at(4),
    writes: at(5),
    writeBytes: at(7) * SECTOR_BYTES,
    writeMs: at(8),
    inFlight: at(9),
    busyMs: at(10),
    queuedMs: at(11),
    discards: toCount(fields[12]),
    // Linux counts flushes from 5.5 on.
    flushes: toCount(fields[16]),
    flushMs: toCount(fields[17]),
  };
}
