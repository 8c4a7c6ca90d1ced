import { diagnose } from "../diagnose/diagnose.ts";
import { rankOf } from "../diagnose/finding.ts";
import { noCounts, type StoreEvent } from "../parse/events.ts";
import { MetricsPoller } from "../playback/metrics-poller.ts";
import { readRecordings, readSources, requireEtcdLines } from "../playback/read-all.ts";
import { failedEndpointNotes } from "../store/input-notes.ts";
import { reduce } from "../store/reducer.ts";
import { newState } from "../store/state.ts";
import { openInputs } from "./inputs.ts";
import type { Options } from "./options.ts";
import { printReport } from "./print-report.ts";
import { hasSpan, RangeCoverage, rangeEndingAt, rangeInRecordings } from "./time-range.ts";

export async function report(args: readonly string[], options: Options): Promise<number> {
  const inputs = await openInputs(args, options);
  const recordings = inputs.isCapture && hasSpan(options) ? await inputs.recordings(true) : null;
  const range = recordings ? await rangeInRecordings(options, recordings) : rangeEndingAt(options, Date.now());
  const state = newState(range, { keepsHistory: false });
  const coverage = new RangeCoverage(state.range);
  const emit = (event: StoreEvent): void => {
    coverage.take(event);
    reduce(state, event);
  };
  await (recordings ? readRecordings(recordings, emit) : readSources(inputs.sources(), emit));
  requireEtcdLines(state, inputs.name);
  const unread = inputs.downHosts.map((problem) => `${problem}, so its log was not read.`);
  emit({ type: "input", counts: noCounts(), notes: [...unread, ...coverage.check()] });
  for (const endpoint of inputs.endpoints)
    emit(await new MetricsPoller(endpoint).scrape(new AbortController().signal, Date.now));

  const diagnosis = diagnose(state);
  printReport(state, diagnosis, options, [...unread, ...failedEndpointNotes(state)]);
  return options.failOn && rankOf(diagnosis.verdict?.severity ?? "none") >= rankOf(options.failOn) ? 1 : 0;
}
