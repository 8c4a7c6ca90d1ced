import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { BUILDS, isInstalled, NODE_BUILD, type Result, sideBySide, type Usage } from "./measure.ts";
import { CACHE, slowLog, storm } from "./slow-log.ts";

const RUNS = 5;
/** The `bin/etcdscope.js` of another build, such as the last release, to compare with. */
const BASELINE = process.env.ETCDSCOPE_BASELINE;
const LNAV_QUERY = ";SELECT count(*) FROM all_logs WHERE log_body LIKE '%apply request took too long%'";
const reportOn = (path: string, { command } = NODE_BUILD): string[] => [...command, "report", "--json", path];
const spent = ({ cpuSeconds, peakMb }: Usage): string => `${cpuSeconds.toFixed(2)} s CPU, ${Math.round(peakMb)} MB`;

export function throughput(): Result[] {
  const [log, bare] = [slowLog(200), slowLog(200, true)];
  const home = resolve(CACHE, "lnav-home");
  mkdirSync(home, { recursive: true });
  const peers = [
    { name: "jq", least: 1, command: ["jq", "-c", 'select(.msg == "apply request took too long")', bare] },
    { name: "lnav, counting in SQL", least: 1, command: ["lnav", "-n", "-c", LNAV_QUERY, log] },
    {
      name: "lnav, filtering as text",
      least: 1,
      command: ["lnav", "-n", "-c", ":filter-in apply request took too long", log],
    },
    ...(BASELINE
      ? [{ name: "the baseline", least: 1, command: [process.execPath, BASELINE, "report", "--json", log] }]
      : []),
  ].filter(({ command }) => isInstalled(command[0] ?? ""));
  const usages = sideBySide(
    [...BUILDS.map((build) => reportOn(log, build)), ...peers.map(({ command }) => command)],
    RUNS,
    { ...process.env, HOME: home },
  );
  return BUILDS.flatMap(({ name }, index) => {
    const own = usages[index];
    if (!own) return [];
    const speed = `${spent(own)}, ${Math.round(statSync(log).size / 1e6 / own.cpuSeconds)} MB per CPU second`;
    return [
      { work: `report on 200 MB, ${name}`, figure: speed, target: "", isMet: null },
      ...peers.map((peer, at) => {
        const theirs = usages[BUILDS.length + at] ?? own;
        const ratio = theirs.cpuSeconds / own.cpuSeconds;
        return {
          work: `against ${peer.name} (${spent(theirs)})`,
          figure: `${ratio.toFixed(2)}x its speed`,
          target: `over ${peer.least}x`,
          isMet: ratio > peer.least,
        };
      }),
    ];
  });
}

export function scaling(): Result[] {
  return BUILDS.flatMap((build) => {
    const [small, large] = sideBySide([reportOn(slowLog(200), build), reportOn(slowLog(2000), build)], 3);
    if (!small || !large) return [];
    const [time, memory] = [large.cpuSeconds / small.cpuSeconds, large.peakMb / small.peakMb];
    return {
      work: `report on 2 GB, ${build.name}`,
      figure: `${spent(large)}: ${time.toFixed(1)}x the time, ${memory.toFixed(2)}x the memory`,
      target: "11x, 1.2x, 150 MB",
      isMet: time <= 11 && memory <= 1.2 && large.peakMb < 150,
    };
  });
}

/** The same number of requests in all, in storms of different sizes a minute apart. */
export function stormCost(): Result[] {
  const total = 100_000;
  const sizes = [50, 500, 5000];
  mkdirSync(CACHE, { recursive: true });
  const logs = sizes.map((size) => {
    const path = `${CACHE}/storm-${size}.log`;
    writeFileSync(
      path,
      Array.from({ length: total / size }, (_, index) => storm(size, Date.UTC(2026, 0, 1, 0, index))).join(""),
    );
    return path;
  });
  const costs = sideBySide(
    logs.map((log) => reportOn(log)),
    RUNS,
  ).map(({ cpuSeconds }) => (cpuSeconds * 1e6) / total);
  return [
    {
      work: `storms of ${sizes.join(", ")} requests in a second`,
      figure: `${costs.map((cost) => cost.toFixed(1)).join(", ")} µs a request`,
      target: "flat (within 1.5x)",
      isMet: Math.max(...costs) <= 1.5 * Math.min(...costs),
    },
  ];
}
