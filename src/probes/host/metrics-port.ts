import type { LoggedMember } from "../types.ts";
import type { HostFiles } from "./files.ts";
import type { EtcdProcess } from "./find-etcd.ts";

/** Where kubeadm, k3s and RKE2 have etcd serve its metrics. */
export const USUAL_METRICS_URL = "http://127.0.0.1:2381/metrics";

/** Only a listener that takes plain HTTP on loopback gives one: whom etcdscope connects to is never chosen by text. */
export function loopbackMetricsUrl(listenUrl: string): string | null {
  const [, host, port] =
    /^http:\/\/(127(?:\.\d{1,3}){3}|localhost|0\.0\.0\.0|\[::1?\]):(\d{1,5})\/?$/.exec(listenUrl) ?? [];
  // Go listens on both families for either wildcard.
  const address = host === "[::1]" || host?.startsWith("127.") ? host : "127.0.0.1";
  const url = `http://${address}:${port}/metrics`;
  return Number(port) > 0 && URL.canParse(url) ? url : null;
}

/** A port on loopback is another program's if etcd is in a network of its own. Without root that cannot be seen. */
async function sharesOurNetwork(files: HostFiles, pid: number): Promise<boolean> {
  const networkOf = async (process: number | string): Promise<string | undefined> =>
    (await files.links(`/proc/${process}/ns`)).find((link) => link.startsWith("net:"));
  const its = await networkOf(pid);
  return its === undefined || its === (await networkOf("self"));
}

const LISTENING = "0A";

/** The TCP ports on which this very process listens. */
async function listeningPorts(files: HostFiles, pid: number): Promise<Set<number>> {
  const sockets = new Set(await files.links(`/proc/${pid}/fd`));
  const tables = sockets.size > 0 ? await files.read([`/proc/${pid}/net/tcp`, `/proc/${pid}/net/tcp6`]) : [];
  const rows = tables.flatMap((table) => table?.split("\n") ?? []).map((row) => row.trim().split(/\s+/));
  const own = rows.filter((fields) => fields[3] === LISTENING && sockets.has(`socket:[${fields[9]}]`));
  return new Set(own.map(([, address = ""]) => Number.parseInt(address.split(":")[1] ?? "", 16)));
}

/**
 * The port is the one in the process's own arguments. k3s, and an etcd that is set up by a file or its environment, have
 * none there. For those it is the logged or the usual one, but only if the process is seen to listen on it.
 */
async function metricsUrlOf(files: HostFiles, etcd: EtcdProcess, member: LoggedMember): Promise<string | null> {
  if (!(await sharesOurNetwork(files, etcd.pid))) return null;
  if (etcd.listenUrls.length > 0) return etcd.listenUrls.map(loopbackMetricsUrl).find(Boolean) ?? null;
  const ports = await listeningPorts(files, etcd.pid);
  const candidates = [...member.metricsUrls.flatMap((url) => loopbackMetricsUrl(url) ?? []), USUAL_METRICS_URL];
  return candidates.find((url) => ports.has(Number(new URL(url).port))) ?? null;
}

/** etcd opens its metrics port a while after its start. Listing a busy host's sockets is dear, so it is tried seldom. */
const RETRIES_AT_LOOKS = [1, 2, 4, 10, 30, 100];

/** The metrics endpoints of the etcd processes that were found on one host. */
export class FoundEndpoints {
  /** By the key of the member's stream. One stays when its process ends, as a closed port then shows that. */
  private readonly urls = new Map<string, string | null>();
  private readonly looks = new WeakMap<EtcdProcess, number>();

  /** Undefined until that member's process has been found, and null if it serves no metrics that can be reached. */
  urlOf({ stream }: LoggedMember): string | null | undefined {
    return this.urls.get(stream.key);
  }

  async note(files: HostFiles, member: LoggedMember, etcd: EtcdProcess): Promise<void> {
    const looks = (this.looks.get(etcd) ?? 0) + 1;
    this.looks.set(etcd, looks);
    const known = this.urls.get(member.stream.key);
    if (looks === 1 || known === undefined || (known === null && RETRIES_AT_LOOKS.includes(looks)))
      this.urls.set(member.stream.key, await metricsUrlOf(files, etcd, member));
  }
}
