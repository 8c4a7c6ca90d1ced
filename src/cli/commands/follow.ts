import { DataWatch } from "../../playback/live/data-watch.ts";
import type { LivePlan } from "../../playback/live/live-session.ts";
import { openInputs } from "../inputs.ts";
import { leaseDeadlineOf, type Options } from "../options.ts";
import { rangeEndingAt } from "../time-range.ts";

/** Throws for input that is missing or unreadable, before the screen is taken over. */
export async function prepareToFollow(
  args: readonly string[],
  options: Options,
  { takesStdin = true } = {},
): Promise<{ name: string; plan: LivePlan }> {
  const range = rangeEndingAt(options, Date.now());
  const inputs = await openInputs(args, options, true, takesStdin);
  const data = inputs.data ? new DataWatch(inputs.data) : undefined;
  const sources = [...inputs.sources(), ...(data?.sources() ?? [])];
  for (const source of sources) await source.check();
  const recorder = options.record
    ? await (await import("../../playback/recording/recorder.ts")).Recorder.create(options.record, options.recordSize)
    : undefined;
  const hook = options.onIncident
    ? new (await import("../alerts/incident-hook.ts")).IncidentHook(options.onIncident, leaseDeadlineOf(options))
    : undefined;
  return {
    name: inputs.name,
    plan: { sources, targets: inputs.targets, data, range, forMs: options.for, recorder, hook },
  };
}
