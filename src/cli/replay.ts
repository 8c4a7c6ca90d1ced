import { ReplaySession } from "../playback/replay-session.ts";
import { InputError } from "../sources/errors.ts";
import { openInputs } from "./inputs.ts";
import type { Options } from "./options.ts";
import { present } from "./present.ts";
import { hasSpan, rangeInRecordings } from "./time-range.ts";

const DEFAULT_SPEED = 10;

export async function replay(args: readonly string[], options: Options): Promise<number> {
  const inputs = await openInputs(args, options);
  if (!inputs.isCapture)
    throw new InputError("replay needs a log to play: etcdscope replay FILE (or try etcdscope demo)");
  const recordings = await inputs.recordings(hasSpan(options));
  const range = await rangeInRecordings(options, recordings);
  return present(
    inputs.name,
    options,
    (observer) => new ReplaySession(inputs.name, recordings, options.speed ?? DEFAULT_SPEED, range, observer),
  );
}
