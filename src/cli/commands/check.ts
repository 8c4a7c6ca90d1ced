import { partition } from "es-toolkit";
import { type LivePlan, LiveSession } from "../../playback/live/live-session.ts";
import { metricsTarget } from "../../probes/etcd-metrics.ts";
import { CloseLook } from "../../probes/metrics/close-look.ts";
import { type CheckResult, checkJson, checkLines, checksOf } from "../../report/check/index.ts";
import { ALL_TIME } from "../../store/state.ts";
import { SECOND_MS } from "../../text/format.ts";
import { printable, printableJson, toAscii } from "../../text/safe.ts";
import { metricsUrlsOf, type Options } from "../options.ts";
import { appearanceOf, print } from "../terminal/output.ts";
import { prepareToFollow } from "./follow.ts";

/** A member lags if it has not applied what was committed a second or two earlier, which takes this many rounds to see. */
const MIN_ROUNDS = 3;
/** One good round could fall between a fault and its first sign. */
const PASSING_ROUNDS = 2;
/** How long a check that is pending may delay the answer, without --wait. */
const PATIENCE_MS = 20 * SECOND_MS;

/** Decides, round by round, when the answer can be given. */
class Gate {
  result: CheckResult | null = null;
  private rounds = 0;
  /** The first round may come before etcd's process, and so its port, has been found. */
  private measuredRounds = 0;
  private passingRounds = 0;
  private readonly startedAt = performance.now();

  constructor(private readonly waitMs: number) {}

  get hasPassed(): boolean {
    return this.measuredRounds >= MIN_ROUNDS && this.passingRounds >= PASSING_ROUNDS;
  }

  /** Returns whether the answer stands. */
  take(result: CheckResult, hasAnswers: boolean): boolean {
    this.result = result;
    this.rounds++;
    if (hasAnswers) this.measuredRounds++;
    this.passingRounds = result.ok ? this.passingRounds + 1 : 0;
    if ((hasAnswers ? this.measuredRounds : this.rounds) < MIN_ROUNDS || result.ok) return this.hasPassed;
    const isPending = result.checks.every(({ holdsUp, isPending: may }) => !holdsUp || may);
    return performance.now() - this.startedAt >= Math.max(this.waitMs, isPending ? PATIENCE_MS : 0);
  }
}

/** A script's own standard input is no log, and endpoints that are given alone are not taken to be this host's. */
async function planFor(args: readonly string[], options: Options): Promise<LivePlan> {
  const { metricsUrl, ssh, podLogs, unit, hostStats } = options;
  if (metricsUrl.length > 0 && args.length + ssh.length === 0 && !(podLogs ?? unit ?? hostStats))
    return { sources: [], targets: metricsUrlsOf(options).map((url) => metricsTarget(url, null)), range: ALL_TIME };
  return (await prepareToFollow(args, { ...options, data: false }, { takesStdin: false })).plan;
}

export async function check(args: readonly string[], options: Options): Promise<number> {
  const plan = await planFor(args, options);
  const [scraping, others] = partition(plan.targets, ({ probe }) => probe === "metrics");
  const closeLook = new CloseLook();
  const gate = new Gate(options.wait ?? 0);
  const stopper = new AbortController();
  let awaited = "";
  const onRound = (): void => {
    if (stopper.signal.aborted) return;
    const result = checksOf(session.snapshot(), closeLook.looks);
    if (gate.take(result, closeLook.looks.size > 0)) stopper.abort();
    const first = result.checks.find(({ holdsUp, state: how }) => holdsUp && how === "fail");
    if (!options.wait || !process.stderr.isTTY || !first || first.id === awaited) return;
    awaited = first.id;
    process.stderr.write(`etcdscope: waiting: ${printable(first.summary)}\n`);
  };
  const session = new LiveSession(
    { ...plan, targets: [closeLook.together(scraping, onRound), ...others] },
    { request: () => {} },
  );
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => stopper.abort());
  // A log that never finishes loading must not keep a script waiting for ever.
  const limit = setTimeout(() => stopper.abort(), Math.min(2 ** 31 - 1, (options.wait ?? 0) + 3 * PATIENCE_MS));
  await session.run(stopper.signal, true).finally(() => clearTimeout(limit));

  // A pass that was cut short is not proven, and is told as though nothing had been measured.
  const result =
    gate.result && gate.result.ok === gate.hasPassed ? gate.result : checksOf(session.snapshot(), new Map());
  const { color, ascii } = appearanceOf(options);
  const text = options.json ? `${printableJson(checkJson(result), 2)}\n` : checkLines(result, color);
  print(ascii && !options.json ? toAscii(text) : text);
  return result.ok ? 0 : 1;
}
