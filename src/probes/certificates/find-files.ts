/** Finds the certificates that etcd and the apiserver beside it are using. A file that is named as a key is never opened. */

import { uniq } from "es-toolkit";
import { flagValue } from "../../parse/messages/settings.ts";
import type { HostFiles } from "../host/files.ts";
import { type EtcdProcess, identify, mayBeEtcd } from "../host/find-etcd.ts";
import { mountOf, parseStat } from "../host/proc-text.ts";
import type { LoggedMember } from "../types.ts";
import type { NamedFile } from "./describe.ts";
import type { PemReader } from "./pem-files.ts";
import type { CertificateRole } from "./reading.ts";

export interface Running {
  readonly pid: number;
  readonly args: readonly string[];
}

async function withArguments(files: HostFiles, pid: number): Promise<Running> {
  // BusyBox's grep ends a line at each NUL.
  return { pid, args: (await files.read([`/proc/${pid}/cmdline`]))[0]?.split(/[\0\n]/) ?? [] };
}

export async function findProcesses(files: HostFiles): Promise<{ etcds: EtcdProcess[]; apiservers: Running[] }> {
  const pids = (await files.list("/proc")).filter((name) => /^\d+$/.test(name)).map(Number);
  const texts = await files.read(pids.map((pid) => `/proc/${pid}/stat`));
  const found = { etcds: [] as EtcdProcess[], apiservers: [] as Running[] };
  for (const [index, pid] of pids.entries()) {
    const stat = parseStat(texts[index] ?? null);
    const etcd = stat && mayBeEtcd(stat) && (await identify(files, { pid, stat }));
    if (etcd) found.etcds.push(etcd);
    if (stat?.name === "kube-apiserver") found.apiservers.push(await withArguments(files, pid));
  }
  return found;
}

function addressesIn(urls: string | undefined): { readonly host: string; readonly port: string }[] {
  return Array.from(
    urls?.matchAll(/https:\/\/(?:\[([\da-f:.]+)\]|([\w.-]{1,253})):(\d+)/gi) ?? [],
    ([, v6, name, port = ""]) => ({
      host: v6 ?? name ?? "",
      port,
    }),
  );
}

const LOOPBACK = /^(?:127\.[\d.]+|localhost|::1)$/;

export class CertificateFinder {
  constructor(
    private readonly files: HostFiles,
    private readonly readPem: PemReader,
  ) {}

  /** etcd's own arguments decide. Where it has its settings from the environment or a file, its log names them. */
  async filesOf(member: LoggedMember, { pid }: EtcdProcess, apiservers: readonly Running[]): Promise<NamedFile[]> {
    const etcd = await withArguments(this.files, pid);
    const setting = (name: keyof LoggedMember["settings"]): string | undefined =>
      flagValue(etcd.args, name) ?? member.settings[name];
    const served = addressesIn(`${setting("advertise-client-urls")},${setting("listen-client-urls")}`);
    const dialledBy = ({ args }: Running): string[] =>
      addressesIn(flagValue(args, "etcd-servers"))
        .filter((dialled) =>
          served.some(
            ({ host, port }) => port === dialled.port && (host === dialled.host || LOOPBACK.test(dialled.host)),
          ),
        )
        .map(({ host }) => host);
    const apiserver = apiservers.find((one) => dialledBy(one).length > 0);
    const ofApiserver = (flag: string): string | undefined => apiserver && flagValue(apiserver.args, flag);
    const hostsIn = (urls: string | undefined): string[] => addressesIn(urls).map(({ host }) => host);
    const keys = [setting("key-file"), setting("peer-key-file"), ofApiserver("etcd-keyfile")];
    const wanted: [CertificateRole, Running | undefined, string | undefined, string[]?][] = [
      [
        "server",
        etcd,
        setting("cert-file"),
        [...(apiserver ? dialledBy(apiserver) : []), ...hostsIn(setting("advertise-client-urls"))],
      ],
      ["server-ca", etcd, setting("trusted-ca-file")],
      ["peer", etcd, setting("peer-cert-file"), hostsIn(setting("initial-advertise-peer-urls"))],
      ["peer-ca", etcd, setting("peer-trusted-ca-file")],
      ["apiserver", apiserver, ofApiserver("etcd-certfile")],
      ["apiserver-ca", apiserver, ofApiserver("etcd-cafile")],
    ];
    const named: NamedFile[] = [];
    for (const [role, owner, path, hosts = []] of wanted) {
      if (!owner || !path || path.length > 1024) continue;
      const content = keys.includes(path) ? "it holds the private key too" : await this.readAsSeenBy(owner.pid, path);
      named.push({ role, path, hosts: uniq(hosts), content: content ?? "it is missing, or reading it needs root" });
    }
    return named;
  }

  /** Without root, the path is tried as it is, but only if the process has the same file system there. */
  private async readAsSeenBy(pid: number, path: string): Promise<string[] | null> {
    if (!path.startsWith("/")) return this.readPem(`/proc/${pid}/cwd/${path}`);
    const inside = await this.readPem(`/proc/${pid}/root${path}`);
    if (inside) return inside;
    const [theirs, ours] = (await this.files.read([`/proc/${pid}/mountinfo`, "/proc/self/mountinfo"])).map((mounts) =>
      mountOf(mounts, path),
    );
    return theirs && theirs.device === ours?.device ? this.readPem(path) : null;
  }
}
