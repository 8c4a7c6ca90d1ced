import { readdirSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { Box } from "ink";
import { render } from "ink-testing-library";
import { onTestFinished } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { FileParser } from "../../src/parse/file-parser.ts";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { App } from "../../src/ui/components/App.tsx";
import { fixture, readFixture } from "./files.ts";

export const KEYS = { enter: "\r", escape: "\u001b", tab: "\t", left: "\u001b[D", right: "\u001b[C", down: "\u001b[B" };

/** A live session whose lines and clock the test supplies. */
export class ScriptedSession {
  state = newState();
  commands = [];
  sources = [{ name: "/var/log/pods", status: { state: "following", file: "0.log" }, sinceMs: Date.now() }];
  status = {};
  /** From the last line to now. */
  idleMs = 2000;
  parsers = new Map();
  openedMs = null;

  write(text, name = "etcd.log") {
    const log = { name, stream: { key: name, label: name, origin: null, host: null }, named: true };
    if (!this.parsers.has(name)) this.parsers.set(name, new FileParser(log, (event) => reduce(this.state, event)));
    this.parsers.get(name).write(Buffer.from(text));
    this.parsers.get(name).rest(true);
    return this;
  }

  /** Every log in a folder of fixtures. The files of a pod folder are one member's. */
  load(folder) {
    for (const file of readdirSync(fixture(folder), { recursive: true }).sort())
      if (/\.log(\.gz)?$/.test(file)) this.write(readFixture(`${folder}/${file}`), file.split("/")[0]);
    return this;
  }

  subscribe = () => () => {};
  command = (command) => void this.commands.push(command);

  snapshot() {
    const lastMs = Math.max(0, ...this.state.streams.flatMap(({ runs }) => runs.list.map((run) => run.lastMs)));
    reduce(this.state, { type: "tick", atMs: lastMs + this.idleMs });
    this.openedMs ??= lastMs + this.idleMs;
    const status = {
      mode: "live",
      paused: false,
      sources: this.sources,
      metricsNotes: [],
      hasMetrics: false,
      ...this.status,
    };
    return { state: this.state, diagnosis: diagnose(this.state), status, openedMs: this.openedMs, notice: null };
  }
}

const settled = async () => {
  for (let turn = 0; turn < 4; turn++) await new Promise((resolve) => setImmediate(resolve));
};

export async function show(session, width = 80, height = 24, appearance = { color: true, ascii: false }) {
  const requests = [];
  const props = { session, appearance, size: { width, height }, deadline: { ms: 10_000, isAssumed: true } };
  const app = () => <App {...props} hasKeyboard onProgram={(request) => requests.push(request)} />;
  // The library's terminal is 100 columns wide, unless it is told otherwise before the first real frame.
  const ink = render(<Box />);
  Object.defineProperty(ink.stdout, "columns", { value: width });
  onTestFinished(ink.unmount);
  const screen = {
    requests,
    raw: () => ink.lastFrame(),
    text: () => stripVTControlCharacters(ink.lastFrame()).replace(/ +$/gm, ""),
    selected: () => /^> .*/m.exec(screen.text())?.[0],
    async refresh() {
      ink.rerender(app());
      await settled();
      return screen.text();
    },
    async press(...keys) {
      for (const key of keys) {
        ink.stdin.write(key);
        await settled();
      }
      return screen.text();
    },
  };
  await screen.refresh();
  return screen;
}
