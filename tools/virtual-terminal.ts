import { type ChildProcessWithoutNullStreams, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import headless, { type Terminal } from "@xterm/headless";
import { shellWord } from "../src/text/safe.ts";

export interface TerminalOptions {
  readonly columns?: number;
  readonly rows?: number;
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly cwd?: string;
}

const PATIENCE_MS = 40_000;

/** BSD's `script`, as on macOS, takes other options. */
export function hasVirtualTerminal(): boolean {
  return /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");
}

export function commandLine(words: readonly string[]): string {
  return words.map(shellWord).join(" ");
}

/** A shell command on a real pseudo-terminal, from `script`, whose output an emulator turns into a screen. */
export class VirtualTerminal {
  readonly emulator: Terminal;
  /** Everything that the command has written. */
  output = "";
  /** Set to false where the output is too long to keep. */
  keepsOutput = true;
  readonly exitCode: Promise<number | null>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly folder = mkdtempSync(join(tmpdir(), "etcdscope-terminal-"));
  private readonly waiting = new Set<() => void>();

  constructor(command: string, { columns = 80, rows = 24, env = {}, cwd }: TerminalOptions = {}) {
    this.emulator = new headless.Terminal({ cols: columns, rows, allowProposedApi: true });
    const prelude = `stty cols ${columns} rows ${rows}; echo "$(tty) $$" > ${shellWord(join(this.folder, "info"))}`;
    this.child = spawn("script", ["-qefc", `${prelude}; ${command}`, "/dev/null"], {
      cwd,
      env: { ...process.env, SHELL: "/bin/sh", TERM: "xterm-256color", LC_ALL: "C.UTF-8", NO_COLOR: undefined, ...env },
    });
    this.child.stdin.on("error", () => {});
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => {
      if (this.keepsOutput) this.output += text;
      this.emulator.write(text, () => {
        for (const check of this.waiting) check();
      });
    });
    this.exitCode = once(this.child, "close").then(
      ([code]) => new Promise((resolve) => this.emulator.write("", () => resolve(code))),
    );
  }

  /** Of the shell, and so of a command that it has run with `exec`. */
  get pid(): number {
    return Number(this.info()[1]);
  }

  get lines(): string[] {
    const { active } = this.emulator.buffer;
    return Array.from(
      { length: this.emulator.rows },
      (_, row) =>
        active
          .getLine(active.baseY + row)
          ?.translateToString(true, 0, this.emulator.cols)
          .trimEnd() ?? "",
    );
  }

  get text(): string {
    return this.lines.join("\n");
  }

  get isAlternate(): boolean {
    return this.emulator.buffer.active.type === "alternate";
  }

  /** The terminal's modes, as `stty -a` prints them. */
  get modes(): string {
    return this.stty("-a");
  }

  type(keys: string): void {
    this.child.stdin.write(keys);
  }

  resize(columns: number, rows: number): void {
    this.emulator.resize(columns, rows);
    this.stty("cols", String(columns), "rows", String(rows));
  }

  /** Resolves with the screen once it matches. */
  shows(wanted: string | RegExp | ((text: string) => boolean)): Promise<string> {
    const matches = (text: string): boolean =>
      typeof wanted === "string" ? text.includes(wanted) : wanted instanceof RegExp ? wanted.test(text) : wanted(text);
    return new Promise((resolve, reject) => {
      const check = (): void => {
        const { text } = this;
        if (!matches(text)) return;
        this.waiting.delete(check);
        clearTimeout(timer);
        resolve(text);
      };
      const timer = setTimeout(
        () => reject(new Error(`the screen never showed ${wanted}:\n${this.text}`)),
        PATIENCE_MS,
      );
      this.waiting.add(check);
      check();
    });
  }

  /** Hangs up, as closing the window does. */
  async close(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.exitCode;
    rmSync(this.folder, { recursive: true, force: true });
  }

  private info(): string[] {
    return readFileSync(join(this.folder, "info"), "utf8").trim().split(" ");
  }

  private stty(...args: string[]): string {
    return execFileSync("stty", ["-F", this.info()[0] ?? "", ...args], { encoding: "utf8" });
  }
}
