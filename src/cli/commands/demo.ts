import { Readable } from "node:stream";
import recording from "../../../fixtures/recordings/demo.rec.gz";
import { readRecording } from "../../playback/recording/read.ts";
import { ReplaySession } from "../../playback/replay/replay-session.ts";
import { ALL_TIME } from "../../store/state.ts";
import type { Options } from "../options.ts";
import { present } from "../terminal/present.ts";

const NAME = "demo";
/** Slow enough to watch the stall build up. */
const DEFAULT_SPEED = 5;

/** Replays three real etcd members: a client fills their database, and then the leader's syncs slow. tools/demo/record.sh made it. */
export async function demo(_args: readonly string[], options: Options): Promise<number> {
  const { logs, events, startMs } = await readRecording(NAME, Readable.from([Buffer.from(recording, "base64")]));
  const speed = options.speed ?? DEFAULT_SPEED;
  return present(
    NAME,
    options,
    (observer) => new ReplaySession(NAME, [...logs, events], speed, ALL_TIME, observer, startMs),
  );
}
