import { diagnose } from "../../diagnose/diagnose.ts";
import { requireEtcdLines } from "../../playback/read-all.ts";
import type { Session } from "../../playback/session.ts";
import { reportJson } from "../../report/json.ts";
import { jsonLines, plainLines } from "../../report/stream/lines.ts";
import { StreamPrinter } from "../../report/stream/printer.ts";
import { type Observer, reduce } from "../../store/reducer.ts";
import { NO_TIME } from "../../text/format.ts";
import { printableJson, toAscii } from "../../text/safe.ts";
import { leaseDeadlineOf, type Options } from "../options.ts";
import { outlet } from "./outlet.ts";
import { appearanceOf, hasScreen, print } from "./output.ts";
import { printReport } from "./print-report.ts";

/** Closing files takes milliseconds, but a hung disk or connection must not keep the user from quitting. */
const QUIT_PATIENCE_MS = 1500;

async function runUntilStopped(session: Session, stopper: AbortController, holdsAtEnd: boolean): Promise<void> {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopper.abort());
  const givenUp = new Promise((resolve) =>
    stopper.signal.addEventListener("abort", () => setTimeout(resolve, QUIT_PATIENCE_MS)),
  );
  await Promise.race([session.run(stopper.signal, holdsAtEnd), givenUp]);
}

/** Some tens of thousands of lines. */
const MAX_BACKLOG_BYTES = 8_000_000;
const HISTORY_PATIENCE_MS = 1000;

/**
 * A replay or a pipe loses nothing by waiting for the reader. Any other watch waits only while it reads its history, and only for a reader
 * that is still taking lines, as it must go on tailing, sampling and recording.
 */
function roomInOutlet(canWait: () => boolean): (isInHistory: boolean) => boolean {
  let isStalled = false;
  return (isInHistory) => {
    if (canWait()) outlet.wait(MAX_BACKLOG_BYTES / 8);
    else if (isInHistory && !isStalled) outlet.wait(MAX_BACKLOG_BYTES, HISTORY_PATIENCE_MS);
    isStalled = outlet.backlogBytes > MAX_BACKLOG_BYTES;
    return !isStalled;
  };
}

async function presentLines(name: string, options: Options, create: (observer: Observer) => Session): Promise<void> {
  const deadline = leaseDeadlineOf(options);
  const isAscii = !options.json && appearanceOf(options).ascii;
  const stopper = new AbortController();
  const write = (text: string): void => {
    outlet.write(isAscii ? toAscii(text) : text);
    if (outlet.isGone) stopper.abort();
  };
  const printer = new StreamPrinter(
    options.json ? jsonLines(deadline) : plainLines,
    write,
    roomInOutlet(() => session.canWait),
  );
  const session: Session = create(printer);
  const finish = printer.attach(session);
  await runUntilStopped(session, stopper, false);
  finish();
  const { state } = session;
  if (!stopper.signal.aborted) {
    requireEtcdLines(state, name);
    // Input that has ended is judged at its last line, as `report` judges it.
    reduce(state, { type: "tick", atMs: NO_TIME });
  }
  const diagnosis = diagnose(state);
  if (options.json) print(`${printableJson({ type: "report", ...reportJson(state, diagnosis, deadline) })}\n`);
  else {
    print("\n");
    printReport(state, diagnosis, options);
  }
}

/** Shows a session on the full screen, or line by line where there is none or JSON is asked for. */
export async function present(
  name: string,
  options: Options,
  create: (observer?: Observer) => Session,
): Promise<number> {
  if (options.json || !hasScreen()) await presentLines(name, options, create);
  else {
    const { showOnScreen } = await import("./screen.ts");
    const session = create();
    const stopper = new AbortController();
    await showOnScreen(
      session,
      options,
      () => stopper.abort(),
      () => runUntilStopped(session, stopper, true),
    );
  }
  return 0;
}
