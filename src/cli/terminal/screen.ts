import { diagnose } from "../../diagnose/diagnose.ts";
import { LiveSession } from "../../playback/live/live-session.ts";
import type { Session } from "../../playback/session.ts";
import { exitSummary } from "../../report/exit-summary.ts";
import { toAscii } from "../../text/safe.ts";
import type { Actions } from "../../ui/hooks/useKeys.ts";
import { mount } from "../../ui/mount.tsx";
import { attentionOf } from "../alerts/attention.ts";
import { leaseDeadlineOf, type Options } from "../options.ts";
import { exportReport } from "./export-report.ts";
import { appearanceOf, print, textWidth } from "./output.ts";
import { Terminal } from "./terminal.ts";

/** Long enough for a stop signal to have taken effect, if it is going to. */
const STOP_DELAY_MS = 100;
/** These end a process without its exit handlers. SIGINT, SIGTERM and SIGHUP are taken as a request to quit. */
const FATAL_SIGNALS = ["SIGQUIT", "SIGABRT", "SIGALRM", "SIGVTALRM", "SIGXCPU", "SIGUSR2", "SIGIO", "SIGPWR"] as const;

/** Draws the session while `run` lasts, and leaves the terminal as it was found, with the verdict on it. */
export async function showOnScreen(
  session: Session,
  options: Options,
  quit: () => void,
  run: () => Promise<void>,
): Promise<void> {
  const terminal = new Terminal(() => repaint());
  const appearance = appearanceOf(options);
  const release = (): void => terminal.release();
  process.on("exit", release);
  // Ahead of the handler that prints the error, which the alternate screen would swallow.
  process.prependListener("uncaughtException", release);
  for (const signal of FATAL_SIGNALS.filter((name) => process.listenerCount(name) === 0))
    process.once(signal, () => {
      release();
      process.kill(process.pid, signal);
    });

  const repaint = (): void => screen.repaint(terminal.size);
  const resume = (): void => {
    terminal.take();
    repaint();
  };
  const stopAlone = (): void => suspend(process.pid);
  /** With no shell to bring it back, the kernel ignores the stop, so the screen is taken again either way. */
  const suspend = (target: number): void => {
    release();
    process.off("SIGTSTP", stopAlone);
    process.kill(target, "SIGTSTP");
    setTimeout(() => {
      process.on("SIGTSTP", stopAlone);
      resume();
    }, STOP_DELAY_MS);
  };
  const actions: Actions = {
    quit,
    // Raw mode turns Ctrl-Z into a key. It is passed on to the whole job, as the terminal would have done.
    suspend: () => suspend(0),
    copy: (text) => terminal.copy(text),
    exportReport: () => {
      const state = session.wholeState;
      return state ? exportReport(state, options) : "still reading the log; export when that is done";
    },
  };

  if (session instanceof LiveSession) session.accompany(attentionOf(terminal));
  terminal.take();
  const screen = mount(
    { session, size: terminal.size, appearance, deadline: leaseDeadlineOf(options), actions },
    terminal.keyboard,
    (text) => terminal.draw(text),
  );
  process.stdout.on("resize", repaint);
  process.on("SIGTSTP", stopAlone);
  try {
    await Promise.race([run(), screen.failure]);
  } finally {
    process.stdout.off("resize", repaint);
    release();
    screen.unmount();
  }
  const words = exitSummary(session.state, diagnose(session.state), { width: textWidth(), color: appearance.color });
  print(appearance.ascii ? toAscii(words) : words);
}
