import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

/** A host for one member: a network namespace with one link to its peers, and one to its clients that no fault touches. */
export interface Host {
  readonly peerAddress: string;
  readonly clientAddress: string;
  /** The words that run a program on this host. */
  readonly enter: readonly string[];
}

/** A member needs more than this to keep up with the test's writes. */
const SLOW_LINK = "tbf rate 200kbit burst 8k latency 2s";
const NOBODY = "02:00:00:00:00:ff";

const macOf = (index: number): string => `02:00:00:00:00:0${index + 1}`;
const peerAddressOf = (index: number): string => `192.0.2.${index + 1}`;

function run(command: string, enter: readonly string[] = []): void {
  const [program = "", ...args] = [...enter, ...command.split(" ")];
  execFileSync(program, args, { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });
}

/** Hosts on two bridges. The caller must be in a network namespace of its own, which is all that this changes. */
export class Network {
  readonly hosts: Host[] = [];
  private readonly holders: ChildProcess[] = [];

  static async create(size: number): Promise<Network> {
    const network = new Network();
    for (const bridge of ["peers", "clients"]) run(`ip link add name ${bridge} up type bridge`);
    run("ip address add 198.51.100.254/24 dev clients");
    for (let index = 0; index < size; index++) await network.addHost(index);
    network.cutLinks(() => false);
    return network;
  }

  /** Packets on a link that is cut go to an address that nobody has, so they are lost without an error. */
  cutLinks(isCut: (from: number, to: number) => boolean): void {
    for (const [from, { enter }] of this.hosts.entries())
      for (const to of this.hosts.keys()) {
        const mac = isCut(from, to) || isCut(to, from) ? NOBODY : macOf(to);
        if (to !== from) run(`ip neighbour replace ${peerAddressOf(to)} lladdr ${mac} dev peer nud permanent`, enter);
      }
  }

  setSlow(index: number, isSlow: boolean): void {
    run(`tc qdisc ${isSlow ? "add" : "delete"} dev peer${index} root ${SLOW_LINK}`);
  }

  close(): void {
    for (const holder of this.holders) holder.kill("SIGKILL");
  }

  private async addHost(index: number): Promise<void> {
    // The namespace lives for as long as this process, which ends when its input does.
    const holder = spawn("unshare", ["--net", "sh", "-c", "echo; exec cat"], { stdio: ["pipe", "pipe", "inherit"] });
    this.holders.push(holder);
    await once(holder.stdout, "data");
    const enter = ["nsenter", "--net", `--target=${holder.pid}`];
    const host = { peerAddress: peerAddressOf(index), clientAddress: `198.51.100.${index + 1}`, enter };
    for (const [link, address] of Object.entries({ peer: host.peerAddress, client: host.clientAddress })) {
      run(`ip link add name ${link}${index} up master ${link}s type veth peer name ${link} netns ${holder.pid}`);
      run(`ip address add ${address}/24 dev ${link}`, enter);
    }
    run(`ip link set dev peer address ${macOf(index)}`, enter);
    for (const link of ["lo", "peer", "client"]) run(`ip link set dev ${link} up`, enter);
    this.hosts.push(host);
  }
}
