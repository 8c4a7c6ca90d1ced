import { DisconnectedError, InputError } from "../errors.ts";
import { sleep } from "../sleep.ts";
import type { Receiver, Source, SourceStatus } from "../source.ts";
import { findUnit, UNITS } from "./find-unit.ts";
import type { Runner } from "./journalctl.ts";

/** Each look starts four programs. */
const LOOK_EVERY_MS = 5000;
const IN_JOURNAL = `the journal of ${UNITS.slice(0, -1).join(", ")} or ${UNITS.at(-1)}`;

/** This host's etcd, wherever it logs: in kubelet's pod logs if they are there, and else in a unit's journal. */
export class PodOrUnitSource implements Source {
  private current: Source;

  constructor(
    private readonly pods: Source,
    private readonly runner: Runner,
    private readonly journalOf: (unit: string) => Source,
  ) {
    this.current = pods;
  }

  get name(): string {
    return this.current.name;
  }

  get host(): string | null {
    return this.runner.host;
  }

  check(): Promise<void> {
    return this.pods.check();
  }

  async readOnce(receiver: Receiver): Promise<void> {
    try {
      await this.pods.readOnce(receiver);
    } catch (error) {
      const [, missing, fix] = (error instanceof InputError && /^(cannot find .*?)(; .*)$/s.exec(error.message)) || [];
      if (!missing) throw error;
      const unit = await findUnit(this.runner);
      if (!unit) throw new InputError(`${missing}, or in ${IN_JOURNAL}${fix}, or give --unit NAME`);
      this.current = this.journalOf(unit);
      await this.current.readOnce(receiver);
    }
  }

  async follow(receiver: Receiver, signal: AbortSignal): Promise<void> {
    const leavePods = new AbortController();
    const stopLooking = new AbortController();
    let looking: Promise<string | null> | undefined;
    let report = (): void => {};
    let hasLooked = false;
    const look = async (until: AbortSignal): Promise<string | null> => {
      for (; !until.aborted; await sleep(LOOK_EVERY_MS, until)) {
        const unit = await findUnit(this.runner).catch((error: unknown) => {
          if (error instanceof DisconnectedError) return null;
          throw error;
        });
        if (unit && !until.aborted) {
          leavePods.abort();
          return unit;
        }
        hasLooked = true;
        report();
      }
      return null;
    };
    const status = (news: SourceStatus): void => {
      report = () => {};
      if (news.state === "following") stopLooking.abort();
      if (news.state !== "waiting" || stopLooking.signal.aborted) {
        receiver.status(news);
        return;
      }
      const hints = news.hints.length > 0 ? [...news.hints, "If etcd runs in another systemd unit: --unit NAME"] : [];
      report = () => receiver.status({ ...news, message: `${news.message}, or in ${IN_JOURNAL}`, hints });
      looking ??= look(AbortSignal.any([signal, stopLooking.signal]));
      if (hasLooked) report();
    };
    try {
      await this.pods.follow({ ...receiver, status }, AbortSignal.any([signal, leavePods.signal]));
    } finally {
      stopLooking.abort();
    }
    const unit = await looking;
    if (!unit || signal.aborted) return;
    this.current = this.journalOf(unit);
    await this.current.follow(receiver, signal);
  }
}
