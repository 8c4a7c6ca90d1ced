import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pollOnce } from "../../src/playback/live/poller.ts";
import { localHostFiles } from "../../src/probes/host/files.ts";
import { hostTarget } from "../../src/probes/host-stats.ts";
import { reduce } from "../../src/store/reducer.ts";
import { reportOf, stateAfter } from "../diagnose/diagnosing.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { line, msAt, running } from "../helpers/lines.ts";

export const ETCD = 700;
export const POD_UID = "0f5c3a1e-7b2d-4c6f-9a8e-1d2c3b4a5f60";
export const IN_POD = `0::/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod${POD_UID.replaceAll("-", "_")}.slice/cri-containerd-ab12.scope\n`;
const MOUNTS =
  "25 1 252:1 / / rw shared:1 - ext4 /dev/vda1 rw\n31 25 8:16 / /mnt/scratch\\040space rw - xfs /dev/sdb rw\n";

export const READY = line({ second: 0, msg: "ready to serve client requests" });

export const banner = (name = "cp1", dataDir = "/var/lib/etcd") =>
  line({ second: 0, msg: "starting an etcd server", name, "data-dir": dataDir });

/** A /proc and /sys tree in the kernel's formats, with one etcd on vda1. Its clock starts at second 50 of the log. */
export class FakeHost {
  root = tempFolder();
  second = 50;
  processes = new Map();
  /** Counters since boot. Times are in ms. */
  counters = {
    writes: 0,
    writeMs: 0,
    writeBytes: 0,
    readBytes: 0,
    inFlight: 0,
    steal: 0,
    memoryPressure: 0,
    throttled: 0,
    run: 1,
    wait: 0,
  };
  use = {
    freeBytes: 5e10,
    totalBytes: 1e11,
    freeInodes: 1e6,
    totalInodes: 2e6,
    file: { sizeBytes: 2e7, allocatedBytes: 4e6 },
  };
  /** Changes a file's text, or drops the file by giving null. */
  edit = (_path, text) => text;

  constructor({ lines = [], log = [banner(), running(), READY], isOwnLog = true } = {}) {
    this.state = stateAfter(log, lines);
    const files = { ...localHostFiles(this.root, async () => this.use), clockMs: async () => msAt(this.second) };
    this.target = hostTarget(files, { podLogs: "/var/log/pods", isOwnLog: () => isOwnLog, foundLogHere: isOwnLog });
    this.start(1, "systemd");
    this.start(ETCD, "etcd", {
      args: ["--name=cp1", "--data-dir", "/var/lib/etcd"],
      cgroup: "0::/etcd.service\n",
      files: ["/var/lib/etcd/member/snap/db"],
    });
    this.link("/sys/dev/block/252:1", "../../devices/vda/vda1");
    this.write("/sys/devices/vda/vda1/partition", "1\n");
    this.write("/sys/devices/vda/dev", "252:0\n");
    this.write(`/var/log/pods/ci_builder-7_${POD_UID}/main/0.log`, "");
  }

  write(path, text) {
    const edited = this.edit(path, text);
    if (edited === null) rmSync(join(this.root, path), { force: true });
    else writeFile(join(this.root, path), edited);
  }

  link(path, target) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    symlinkSync(target, join(this.root, path));
  }

  start(pid, name, { files = [], ...fields } = {}) {
    const started = {
      name,
      args: [],
      cgroup: "0::/\n",
      state: "S",
      parent: 1,
      flags: 0,
      processor: 0,
      pages: 100,
      ...fields,
    };
    const counted = { cpuMs: 0, childCpuMs: 0, childFaults: 0, writeBytes: 0, readBytes: 0, startSecond: this.second };
    this.processes.set(pid, { ...counted, ...started });
    for (const [index, path] of files.entries()) this.link(`/proc/${pid}/fd/${index + 3}`, path);
  }

  end(pid) {
    this.processes.delete(pid);
    rmSync(join(this.root, `proc/${pid}`), { recursive: true });
  }

  save() {
    const { writes, writeMs, writeBytes, readBytes, inFlight, steal, memoryPressure, throttled, run, wait } =
      this.counters;
    const disk = [
      0,
      0,
      Math.round(readBytes / 512),
      0,
      writes,
      0,
      Math.round(writeBytes / 512),
      writeMs % 2 ** 32,
      inFlight,
      0,
      writeMs % 2 ** 32,
    ];
    const pressure = (ms) =>
      `some avg10=0.00 avg60=0.00 avg300=0.00 total=${ms * 1000}\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=0\n`;
    const tree = {
      "/proc/uptime": `${this.second}.00 1.00\n`,
      "/proc/stat": `cpu  0 0 0 ${this.second * 200 - steal / 10} 0 0 0 ${steal / 10} 0 0\ncpu0 0\ncpu1 0\n`,
      "/proc/meminfo": `MemTotal:        4000000 kB\nMemAvailable:    ${memoryPressure > 0 ? 100000 : 3000000} kB\n`,
      "/proc/diskstats": ` 252       0 vda ${disk.join(" ")} 0 0 0 0 0 0\n 252       1 vda1 0 0 0 0 0 0 0 0 0 0 0\n`,
      "/proc/sys/kernel/hostname": "cp1\n",
      "/proc/pressure/cpu": pressure(0),
      "/proc/pressure/io": pressure(0),
      "/proc/pressure/memory": pressure(memoryPressure),
      "/sys/fs/cgroup/etcd.service/cpu.stat": `nr_throttled 1\nthrottled_usec ${throttled * 1000}\n`,
      "/sys/fs/cgroup/cpu/etcd.service/cpu.stat": `nr_throttled 1\nthrottled_time ${throttled * 1e6}\n`,
      "/sys/fs/cgroup/etcd.service/memory.max": "max\n",
    };
    for (const [pid, one] of this.processes) {
      const fields = {
        3: one.state,
        4: one.parent,
        9: one.flags,
        11: one.childFaults,
        14: one.cpuMs / 10,
        16: one.childCpuMs / 10,
        22: one.startSecond * 100,
        24: one.pages,
        39: one.processor,
      };
      const own = {
        stat: `${pid} (${one.name}) ${Array.from({ length: 50 }, (_, index) => fields[index + 3] ?? 0).join(" ")}\n`,
        io: `rchar: 1\nwchar: 999999999\nread_bytes: ${one.readBytes}\nwrite_bytes: ${one.writeBytes}\ncancelled_write_bytes: 0\n`,
        cmdline: `${[one.name, ...one.args].join("\0")}\0`,
        cgroup: one.cgroup,
        mountinfo: MOUNTS,
        status: `VmRSS:\t     400 kB\nRssAnon:\t     300 kB\nCpus_allowed_list:\t0\n`,
        limits: "Max open files            1024                 4096                 files\n",
        [`task/${pid}/schedstat`]: "5 5 1\n",
        [`task/${pid + 1}/schedstat`]: `${run * 1e6} ${wait * 1e6} 1\n`,
      };
      for (const [name, text] of Object.entries(own)) tree[`/proc/${pid}/${name}`] = text;
    }
    for (const [path, text] of Object.entries(tree)) this.write(path, text);
  }

  /** Samples every 2 s until `second`. Each time, `rises` adds to the host's counters, and under a PID to that process's. */
  async until(second, rises = {}) {
    const watcher = {
      state: this.state,
      nowMs: () => msAt(this.second),
      emit: (event) => reduce(this.state, { ...event, steadyMs: event.atMs }),
    };
    while (this.second < second) {
      this.second += 2;
      for (const [name, rise] of Object.entries({ run: 20, writes: 20, writeMs: 20, writeBytes: 2e5, ...rises })) {
        if (typeof rise === "number") this.counters[name] += rise;
        else for (const [own, amount] of Object.entries(rise)) this.processes.get(Number(name))[own] += amount;
      }
      this.save();
      await pollOnce(this.target, watcher, new AbortController().signal);
    }
    reduce(this.state, { type: "tick", atMs: msAt(second) });
    return reportOf(this.state);
  }
}
