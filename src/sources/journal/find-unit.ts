import { maxBy } from "es-toolkit";
import { DAY_MS } from "../../text/format.ts";
import { isForbidden, lastEntryOf, NOT_INSTALLED, outputOf, type Runner } from "./journalctl.ts";

/** The units that etcd's lines end up in. RKE2 and kubeadm run it as a pod. */
export const UNITS = ["k3s", "k0scontroller", "etcd"];

/**
 * The unit that runs etcd, or has failed or stopped within a day. One that was stopped long ago is passed over,
 * as the host may be waiting for `kubeadm init`.
 */
export async function findUnit(runner: Runner): Promise<string | null> {
  const { text } = await outputOf(runner, ["systemctl", "is-active", ...UNITS]);
  const states = text.split("\n");
  const hasSystemd = states.some((state) => /^(?:in)?active$|^failed$|^activating$/.test(state));
  const found: { readonly unit: string; readonly isWanted: boolean; readonly lastMs: number }[] = [];
  for (const [index, unit] of UNITS.entries()) {
    const last = await lastEntryOf(runner, unit);
    if (last.status === NOT_INSTALLED) return null;
    const lastMs = Number(/"__REALTIME_TIMESTAMP"\s?:\s?"(\d+)"/.exec(last.text)?.[1] ?? 0) / 1000;
    const isWanted = /^(?:active|activating|reloading|failed)$/.test(states[index] ?? "");
    const isRecent = lastMs > 0 && (!hasSystemd || Date.now() - lastMs < DAY_MS);
    // Opening a journal that is forbidden, or that journalctl fails on, will say what to do about it.
    if (isRecent || (isWanted && (lastMs > 0 || isForbidden(last) || last.status !== 0)))
      found.push({ unit, isWanted, lastMs });
  }
  const wanted = found.filter(({ isWanted }) => isWanted);
  return maxBy(wanted.length > 0 ? wanted : found, ({ lastMs }) => lastMs)?.unit ?? null;
}
