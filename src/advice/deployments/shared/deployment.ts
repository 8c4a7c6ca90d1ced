import type { Command, HostTopic, NextStep } from "../../steps.ts";
import type { Site } from "./site.ts";

/** What can be asked of a running cluster where there is no etcdctl. */
export type Request = "status" | "health" | "members" | "alarms" | "disarm" | "defrag";

/** The parts of replacing a member that are the same everywhere. A deployment puts them in order, with its own. */
export interface Replacement {
  /** A member that has the cluster's data. */
  readonly healthy: Deployment;
  /** The peer address of the member that is replaced, as a word of a command. */
  readonly peerHost: string;
  /** Its data is then sound, and may hold writes that the others lack, if one of them was forced into a new cluster. */
  readonly isRemovedAlready: boolean;
  /** Removes it, with the given command if there is one, and then disarms any alarm. Empty if it was removed already. */
  remove(command?: Command): NextStep[];
  /** Adds it again, as a learner where the version has them. */
  readonly add: NextStep;
  /** Empty where the version has no learners. */
  readonly promote: readonly NextStep[];
}

/** How each action is done where one member runs. A remedy asks for actions, and knows no deployment. */
export interface Deployment extends Pick<Site, "label" | "settings" | "version"> {
  /** Null if the evidence does not show how etcd is run. */
  readonly name: string | null;
  /** Its commands run from any machine, as kubectl does, so that a step names no host to run them on. */
  readonly isRemote?: boolean;
  /** For a host with no shell: the commands that stand in for a shell's. */
  readonly withoutShell?: Readonly<Record<HostTopic, string>>;

  /** The start of an etcdctl command. `endpoints` is a word, or null for this member. Null where there is no etcdctl. */
  readonly etcdctl: ((endpoints: string | null) => string) | null;
  /** What the operator must supply for it to run. */
  readonly etcdctlNeeds?: string;
  /** Its host has no etcdctl as a rule, which a restore needs while etcd's container is stopped. */
  readonly lacksHostEtcdctl?: boolean;
  /** What takes etcdctl's place. `hosts` are those of the members to ask, and empty if they are not all known. */
  readonly ask?: (request: Request, hosts: readonly string[]) => Command;
  /** Each member serves clients only on its own loopback. */
  readonly isLoopbackOnly?: boolean;
  /** The folder in which etcdctl can leave a file that outlasts it, as a word with its final slash. */
  readonly backupFolder: string;
  /** Where on the host a snapshot is moved from there, if a restore would erase it or stop at it. */
  readonly snapshotFolder?: string;
  /** Saves a snapshot, where there is no etcdctl. */
  readonly saveSnapshot?: Command;
  /** Has this member remove another, where there is no etcdctl. `id` is a word. */
  readonly removeMember?: (id: string) => Command;

  /** A path that etcd logged, as a word for a shell on its host. Undefined if it is not known where that is. */
  hostPath(path: string | undefined): string | undefined;
  /** The data folder, as a word for a shell on its host. */
  readonly dataFolder: string;
  /** Shows what holds the data folder, where a look at the host's mounts would not. */
  readonly showVolume?: Command;
  /** The names of the process that holds etcd, for `ps -C`. */
  readonly processNames: string;
  /** Shows whether etcd runs, and how it last exited. */
  readonly showProcess: Command | string;
  readonly readLog: Command | string;
  whoStoppedIt(isLoop: boolean): NextStep[];

  /** Where an operator changes etcd's flags, to follow "in". */
  readonly flagPlace: string;
  /** The same between `stop` and `start`, where that differs. */
  readonly stoppedFlagPlace?: string;
  /** Where its share and its limit of CPU are set, each to follow "in". */
  readonly cpuPlaces: { readonly share: string; readonly limit: string } | null;
  /** Stops it so that nothing starts it again meanwhile. */
  readonly stop: NextStep;
  /** Undoes `stop`. */
  readonly start: NextStep;
  /** Starts it again after it failed, or was changed. */
  readonly restart: NextStep;
  /** Only where the usual order does not do: remove, stop, set the data aside, add, start, promote. */
  readonly replace?: (replacement: Replacement) => NextStep[];
  /** Only where the deployment restores a lone member from a backup by its own means. They keep a copy first. */
  readonly restore?: (warning: string) => NextStep[];

  /** Shows the dates of all its certificates. */
  readonly showCertificates?: Command | string;
  readonly renewCertificates: readonly NextStep[];
  /** The apiserver beside it, where the deployment runs one in a known way. */
  readonly apiserver?: {
    /** To follow "in". */
    readonly flagPlace: string;
    readonly showFlags: Command | string;
    readonly clientCertificate?: string;
    /** Its log is under /var/log/pods. */
    readonly hasPodLog: boolean;
    /** Only where it goes on running while etcd is stopped, with a cache that a restore leaves ahead of the data. */
    readonly stop?: NextStep;
    readonly start?: NextStep;
  };
}

export interface DeploymentKind {
  recognises(site: Site): boolean;
  /** `model` is the site that was recognised, which is another member's if this one's log was not read. */
  at(site: Site, model: Site): Deployment;
}
