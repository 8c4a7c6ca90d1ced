import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { longHistory, slowReadLine } from "./long-history.ts";
import { cpuSecondsOf, NODE_BUILD, onScreen, type Result } from "./measure.ts";
import { CACHE } from "./slow-log.ts";

const WARM_UP_FRAMES = 20;
const FRAMES = 40;

/** The CPU time for one new slow request to be read, diagnosed and drawn. */
function frameMsAfter(incidents: number): Promise<number> {
  const folder = `${CACHE}/history-${incidents}`;
  const lines = longHistory(incidents, Date.now());
  mkdirSync(folder, { recursive: true });
  for (const member of [0, 1, 2]) {
    const own = lines.filter((line) => line.member === member);
    writeFileSync(`${folder}/cp${member + 1}.log`, own.map(({ text }) => `${text}\n`).join(""));
  }
  return onScreen([...NODE_BUILD.command, folder], async (terminal) => {
    await terminal.shows("worst keys");
    let startSeconds = 0;
    for (let frame = 0; frame < WARM_UP_FRAMES + FRAMES; frame++) {
      if (frame === WARM_UP_FRAMES) startSeconds = cpuSecondsOf(terminal.pid);
      // Slower than all before it, so that it goes to the top of the keys.
      appendFileSync(`${folder}/cp1.log`, `${slowReadLine(Date.now(), 3000 + frame, `probe-${frame}.`)}\n`);
      await terminal.shows(`probe-${frame}.`);
      await sleep(500);
    }
    return (1000 * (cpuSecondsOf(terminal.pid) - startSeconds)) / FRAMES;
  });
}

export async function framesAfterIncidents(): Promise<Result[]> {
  const [youngMs, oldMs] = [await frameMsAfter(5), await frameMsAfter(1000)];
  return [
    {
      work: "a frame after 1,000 incidents",
      figure: `${Math.round(oldMs)} ms of CPU, ${(oldMs / youngMs).toFixed(2)} times the ${Math.round(youngMs)} ms after five`,
      target: "2 times",
      isMet: oldMs <= 2 * youngMs,
    },
  ];
}
