import recording from "../../fixtures/faults/k8s-disk-severe/cp1.log.gz";
import { ReplaySession } from "../playback/replay-session.ts";
import { pipeLog } from "../sources/pipe-source.ts";
import { memoryRecording } from "../sources/recording.ts";
import { ALL_TIME } from "../store/state.ts";
import type { Options } from "./options.ts";
import { present } from "./present.ts";

const NAME = "demo";
/** Slow enough to watch the stall build up. */
const DEFAULT_SPEED = 5;

/** Replays a real etcd under a Kubernetes control plane, whose disk turns slow for fifteen seconds. */
export function demo(_args: readonly string[], options: Options): Promise<number> {
  const recordings = [memoryRecording(pipeLog(NAME), [Buffer.from(recording, "base64")])];
  return present(
    NAME,
    options,
    (observer) => new ReplaySession(NAME, recordings, options.speed ?? DEFAULT_SPEED, ALL_TIME, observer),
  );
}
