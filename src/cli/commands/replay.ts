import { ReplaySession } from "../../playback/replay/replay-session.ts";
import { InputError } from "../../sources/errors.ts";
import { openInputs } from "../inputs.ts";
import type { Options } from "../options.ts";
import { present } from "../terminal/present.ts";
import { hasSpan, rangeInCaptures } from "../time-range.ts";

const DEFAULT_SPEED = 10;

export async function replay(args: readonly string[], options: Options): Promise<number> {
  const inputs = await openInputs(args, options);
  if (inputs.data)
    throw new InputError(
      "a data folder or a backup has no times to play; open it with etcdscope report, or with no command",
    );
  if (!inputs.isCapture)
    throw new InputError("replay needs a log to play: etcdscope replay FILE (or try etcdscope demo)");
  const captures = await inputs.captures(hasSpan(options));
  const { recordings } = inputs;
  const range = await rangeInCaptures(options, captures, recordings);
  const speed = options.speed ?? DEFAULT_SPEED;
  return present(
    inputs.name,
    options,
    (observer) => new ReplaySession(inputs.name, captures, speed, range, observer, recordings[0]?.startMs),
  );
}
