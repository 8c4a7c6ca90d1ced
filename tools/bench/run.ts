/** `npm run bench` runs every part; `npm run bench -- idle start` only those named. docs/benchmark.md has the method. */
import { availableParallelism, cpus } from "node:os";
import { databaseWalk, walTail } from "./data.ts";
import { idleOverSsh, idleWithDefaults } from "./defaults.ts";
import { framesAfterIncidents } from "./frames.ts";
import { hostSampling, recording } from "./host.ts";
import { archive, kubernetes } from "./kubernetes.ts";
import { busy, idle, seek, soak, stormKeys } from "./live.ts";
import { manyInputs } from "./many.ts";
import type { Result } from "./measure.ts";
import { fullPanes, unknownWarnings } from "./reading.ts";
import { scaling, stormCost, throughput } from "./report.ts";
import { start } from "./start.ts";

const PARTS = new Map<string, () => Result[] | Promise<Result[]>>([
  ["throughput", throughput],
  ["scaling", scaling],
  ["many", manyInputs],
  ["warnings", () => unknownWarnings()],
  ["kubernetes", kubernetes],
  ["archive", archive],
  ["panes", fullPanes],
  ["storm", async () => [...stormCost(), ...(await stormKeys())]],
  ["idle", idle],
  ["defaults", idleWithDefaults],
  ["ssh", idleOverSsh],
  ["busy", busy],
  ["frames", framesAfterIncidents],
  ["host", hostSampling],
  ["recording", recording],
  ["wal", walTail],
  ["database", databaseWalk],
  ["soak", soak],
  ["seek", seek],
  ["start", start],
]);

const wanted = process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()];
if (!wanted.every((name) => PARTS.has(name))) {
  console.error(`the parts are: ${[...PARTS.keys()].join(", ")}`);
  process.exit(2);
}
// Node reads these certificates at every start, which would add the same tenth of a second to both sides of each ratio.
delete process.env.NODE_EXTRA_CA_CERTS;
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}\n`);
for (const name of wanted) {
  for (const { work, figure, target, isMet } of (await PARTS.get(name)?.()) ?? [])
    console.log(`- ${work}: ${figure}${isMet === null ? "" : ` (target ${target}: ${isMet ? "met" : "missed"})`}`);
}
