import { openSync } from "node:fs";
import { ReadStream } from "node:tty";
import type { Size } from "../../ui/scene/scene.ts";
import { outlet } from "./outlet.ts";

/** The alternate screen, with no cursor, and no wrapping: a row that is too long during a resize must not scroll the rest. Pastes are bracketed. */
const TAKE_OVER = "\u001b[?1049h\u001b[?25l\u001b[?7l\u001b[?2004h";
const GIVE_BACK = "\u001b[0m\u001b[?2004l\u001b[?7h\u001b[?25h\u001b[?1049l";

/** The terminal keeps a stack of titles, so that the user's own comes back. */
const [SAVE_TITLE, RESTORE_TITLE] = ["\u001b[22;2t", "\u001b[23;2t"];

/** A stalled terminal must not keep a signal from ending the program. */
const RELEASE_PATIENCE_MS = 1000;

/** A narrower terminal shows the left part of a frame this wide. */
const MIN_COLUMNS = 24;

function openKeyboard(): NodeJS.ReadStream | null {
  try {
    // Standard input may be the log, so keys come from the terminal itself.
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    return process.stdin.isTTY ? process.stdin : null;
  }
}

/** The user's terminal, and the modes that the screen puts it in. */
export class Terminal {
  readonly keyboard = openKeyboard();
  private isTaken = false;
  private hasMissedFrames = false;
  private title: string | null = null;

  /** `repaint` is called when a terminal that stalled, and so missed frames, reads again. */
  constructor(repaint: () => void) {
    outlet.onCaughtUp = () => {
      if (!this.hasMissedFrames) return;
      this.hasMissedFrames = false;
      repaint();
    };
    // A terminal that has been hung up fails every call, and there is nobody left to tell.
    this.keyboard?.on("error", () => {});
  }

  get size(): Size {
    return { width: Math.max(MIN_COLUMNS, process.stdout.columns || 80), height: process.stdout.rows || 24 };
  }

  take(): void {
    this.keyboard?.setRawMode(true);
    if (!this.isTaken) outlet.write(TAKE_OVER);
    this.isTaken = true;
  }

  /** Ink draws once more as it unmounts, which must not land on the shell's screen. */
  draw(text: string): void {
    if (!this.isTaken) return;
    if (outlet.backlogBytes > 0) this.hasMissedFrames = true;
    else outlet.write(text);
  }

  /** OSC 52 asks the terminal itself to fill the clipboard, so it works over ssh. */
  copy(text: string): void {
    outlet.write(`\u001b]52;c;${Buffer.from(text).toString("base64")}\u0007`);
  }

  setTitle(title: string): void {
    if (!this.isTaken || title === this.title || outlet.backlogBytes > 0) return;
    outlet.write(`${this.title === null ? SAVE_TITLE : ""}\u001b]2;${title}\u001b\\`);
    this.title = title;
  }

  ring(): void {
    if (this.isTaken) outlet.write("\u0007");
  }

  /** Safe to call twice, and while the process is exiting. */
  release(): void {
    if (!this.isTaken) return;
    this.isTaken = false;
    // A terminal with no stack of titles is at least left with none that is out of date.
    outlet.write(this.title === null ? GIVE_BACK : `\u001b]2;\u001b\\${RESTORE_TITLE}${GIVE_BACK}`);
    this.title = null;
    outlet.wait(0, RELEASE_PATIENCE_MS);
    try {
      this.keyboard?.setRawMode(false);
    } catch {
      // Hung up.
    }
  }
}
