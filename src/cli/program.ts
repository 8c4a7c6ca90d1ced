import { Command, Option } from "commander";
import { version } from "../../package.json";
import { printable } from "../text/safe.ts";

export type CommandName = "watch" | "replay" | "report" | "check" | "demo";
export type Action = (name: CommandName, args: readonly string[], options: unknown) => Promise<void>;

function repeatable(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value: string, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    value,
  ]);
}

const clusterOptions = (): Option[] => [
  new Option("--pod-logs <DIR>", "where kubelet keeps pod logs (default: /var/log/pods)"),
  new Option("--unit <NAME>", "read this systemd unit's journal, such as k3s or etcd"),
  repeatable("--ssh <HOST>", "read [user@]host over ssh; repeatable"),
  new Option("--sudo", "use sudo -n on the --ssh hosts"),
  new Option("--metrics", "poll etcd's metrics on loopback (the default once etcd's process is found)"),
  new Option("--no-metrics", "do not poll the metrics"),
  repeatable("--metrics-url <URL>", "poll this metrics endpoint instead; repeatable"),
  new Option("--host-stats", "sample the host that etcd runs on (the default when following with no SOURCE)"),
  new Option("--no-host-stats", "do not sample the host"),
];
const liveOptions = (): Option[] => [
  ...clusterOptions(),
  new Option("--data", "read etcd's data folder (the default when following this host with no SOURCE)"),
  new Option("--no-data", "do not read the data folder"),
  new Option("--for <DURATION>", "follow and sample for that long, then print the report"),
];
const rangeOptions = (): Option[] => [
  new Option("--since <TIME>", "count only from this time (05:44), or this long ago (10m)"),
  new Option("--until <TIME>", "stop at this time, or this long ago"),
];
const commonOptions = (json: string): Option[] => [
  new Option("--json", json),
  new Option("--lease-deadline <DURATION>", "the leader-election renew deadline to compare with (default: 10s)"),
  new Option("--ascii", "draw with ASCII only"),
  new Option("--no-color", "no colour (NO_COLOR works too)"),
];
const speedOption = (standard: number): Option =>
  new Option("--speed <N>", `times the log's own speed, or max (default: ${standard})`);
const JSON_LINES = "print one JSON object per line";

const COMMANDS: readonly {
  readonly name: CommandName;
  readonly description: string;
  readonly options: () => Option[];
  readonly examples: readonly string[];
}[] = [
  {
    name: "watch",
    description: "live monitor; with no source, this host's etcd (the default command)",
    options: () => [
      new Option("--record <FILE>", "keep all that is read and sampled in a new file, or as a rolling set in FOLDER/"),
      new Option("--record-size <SIZE>", "the most that the recording may take (default: 100MB)"),
      new Option(
        "--on-incident <COMMAND>",
        "run this when a warning or worse opens, gets graver or ends, with JSON on stdin",
      ),
      ...liveOptions(),
      ...rangeOptions(),
      ...commonOptions(JSON_LINES),
    ],
    examples: [
      "sudo etcdscope",
      "sudo etcdscope --record cp1.rec",
      "etcdscope --ssh cp1 --ssh admin@cp2 --sudo",
      "kubectl -n kube-system logs -f etcd-cp1 | etcdscope",
    ],
  },
  {
    name: "replay",
    description: "play a captured log or a recording on its own clock",
    options: () => [speedOption(10), ...rangeOptions(), ...commonOptions(JSON_LINES)],
    examples: ["etcdscope replay etcd.log.gz --speed 20"],
  },
  {
    name: "report",
    description: "read to the end, print what happened and why, and exit",
    options: () => [
      new Option("--markdown", "print Markdown, to paste into a ticket"),
      new Option("--html", "print one self-contained HTML page"),
      new Option("--fail-on <SEVERITY>", "exit 1 if the verdict is at least info, warning or critical"),
      ...liveOptions(),
      ...rangeOptions(),
      ...commonOptions("print the report as JSON"),
    ],
    examples: [
      "sudo etcdscope report --for 30s",
      "etcdscope report must-gather/ --markdown",
      "etcdscope report etcd.log --since 10m --json --fail-on warning",
    ],
  },
  {
    name: "check",
    description: "is etcd all right now, and may the next member be restarted? exits 0 or 1",
    options: () => [
      new Option("--wait <DURATION>", "keep measuring for up to this long, until it passes"),
      ...clusterOptions(),
      ...commonOptions("print the checks as JSON").filter(({ long }) => long !== "--lease-deadline"),
    ],
    examples: ["etcdscope check --sudo --ssh cp1 --ssh cp2 --ssh cp3 --wait 5m"],
  },
  {
    name: "demo",
    description: "replay a recording, of dd flooding a real etcd's disk, that ships with etcdscope",
    options: () => [speedOption(5), ...commonOptions(JSON_LINES)],
    examples: ["etcdscope demo"],
  },
];

const SOURCE_HELP =
  "a file, a .gz, a folder, a tar or zip archive, a recording, etcd's data folder, a backup, a quoted glob, or - for standard input";

function examplesHelp(examples: readonly string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`;
}

export function buildProgram(action: Action): Command {
  const program = new Command("etcdscope")
    .description("See what etcd is doing, and why it is slow, from its log.")
    .usage("[command] [SOURCE...] [options]")
    .version(version)
    .exitOverride()
    .configureOutput({
      outputError: (message, write) => {
        const oneLine = message
          .replace(/^error: /, "")
          .trim()
          .replace(/\s*\n\s*/g, " ");
        write(`etcdscope: ${printable(oneLine)}\n`);
      },
    })
    .addHelpText(
      "after",
      `\nA SOURCE is ${SOURCE_HELP}.\nEach command lists its options: etcdscope watch --help\n${examplesHelp(COMMANDS.flatMap(({ examples }) => examples))}`,
    )
    .addHelpText("after", "\nExit codes: 0 done, 1 --fail-on was met or check did not pass, 2 bad usage or input.");
  for (const { name, description, options, examples } of COMMANDS) {
    const command = program
      .command(name, { isDefault: name === "watch" })
      .description(description)
      .addHelpText("after", examplesHelp(examples));
    if (name !== "demo") command.argument("[SOURCE...]", SOURCE_HELP);
    for (const option of options()) command.addOption(option);
    command.action(() => action(name, command.args, command.opts()));
  }
  return program;
}
