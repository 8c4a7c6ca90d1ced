import { closeSync } from "node:fs";
import { isatty } from "node:tty";
import type { Appearance } from "../../text/style.ts";
import type { Options } from "../options.ts";
import { failToWrite, isReaderGone, outlet } from "./outlet.ts";

const DEFAULT_WIDTH = 110;

function isUtf8Locale(): boolean {
  const { LC_ALL, LC_CTYPE, LANG } = process.env;
  const locale = LC_ALL || LC_CTYPE || LANG;
  // With no locale at all, as under many sudo and ssh set-ups, the terminal is still nearly always UTF-8.
  return !locale || /utf-?8/i.test(locale);
}

export function hasScreen(): boolean {
  return process.stdout.isTTY && process.env.TERM !== "dumb";
}

export function appearanceOf(options: Options): Appearance {
  return { color: options.color && hasScreen() && !process.env.NO_COLOR, ascii: options.ascii || !isUtf8Locale() };
}

export function textWidth(): number {
  return Math.max(40, Math.min(DEFAULT_WIDTH, process.stdout.columns || DEFAULT_WIDTH));
}

/** A reader that has had enough, such as `head`, or a terminal that was closed, is no error. */
export function tolerateClosedOutput(): void {
  process.stdout.on("error", (error) => isReaderGone(error) || failToWrite(error));
  process.stderr.on("error", () => {});
  // As it exits, Node resets each terminal that is still open, and aborts if one has been hung up.
  const terminals = [0, 1, 2].filter((fd) => isatty(fd));
  process.on("exit", () => {
    for (const fd of terminals) if (!isatty(fd)) closeSync(fd);
  });
}

/**
 * Returns once the reader has taken the text, so that a slow reader slows the program and nothing piles up in memory.
 * Returns false if the reader has left.
 */
export function print(text: string): boolean {
  outlet.write(text);
  outlet.wait();
  return !outlet.isGone;
}

/** Waits for what libraries have written through `process.stdout`, such as the help. */
export function flushed(): Promise<void> {
  return new Promise((resolve) => process.stdout.write("", () => resolve()));
}
