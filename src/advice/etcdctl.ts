import { uniq } from "es-toolkit";
import type { Cluster } from "../diagnose/cluster.ts";
import { clientUrlOf } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";
import type { Deployment } from "./deployment.ts";
import { crictlOf, deploymentOf } from "./deployment.ts";
import type { NextStep } from "./steps.ts";

/** etcd needs a peer certificate to work as a client too, which its server certificate need not. */
function tlsFlags({ settings }: Deployment): string[] {
  const ca = settings["trusted-ca-file"];
  const isPeerCertTrusted = ca !== undefined && ca === settings["peer-trusted-ca-file"] && settings["peer-key-file"];
  const files = {
    cacert: ca,
    cert: settings[isPeerCertTrusted ? "peer-cert-file" : "cert-file"],
    key: settings[isPeerCertTrusted ? "peer-key-file" : "key-file"],
  };
  return Object.entries(files).flatMap(([flag, path]) => (path ? `--${flag}=${shellWord(path)}` : []));
}

/** A static pod's host has no etcdctl, and needs no apiserver to run the one in the image. */
function programWords(deployment: Deployment): string[] {
  const crictl = crictlOf(deployment);
  const inContainer = (name: string): string => `${crictl} exec "$(${crictl} ps -q --name '^${name}$')"`;
  // OpenShift's etcdctl container has its certificates in its environment, where a second list of endpoints is an error.
  if (deployment.kind === "openshift") return [inContainer("etcdctl"), "env -u ETCDCTL_ENDPOINTS etcdctl"];
  const api = (deployment.minorVersion ?? 4) < 4 ? ["env ETCDCTL_API=3"] : [];
  return [...(crictl ? [inContainer("etcd")] : []), ...api, "etcdctl", ...tlsFlags(deployment)];
}

/** The start of an etcdctl command that asks these members, to be run on the host of the first. */
export function etcdctl(cluster: Pick<Cluster, "members">, asked: readonly Subject[]): string {
  const deployment = deploymentOf(cluster, asked.find(({ member }) => member) ?? null);
  const urls = uniq(asked.flatMap((subject) => clientUrlOf(cluster, subject) ?? []));
  return [...programWords(deployment), ...(urls.length > 0 ? [`--endpoints=${shellWord(urls.join(","))}`] : [])].join(
    " ",
  );
}

/** For each member that `ctl` asks, a line with its revision. */
export function revisions(ctl: string): string {
  return `${ctl} endpoint status -w fields | awk '/"Revision"/ {print $3}'`;
}

/** What the operator must supply for an etcdctl command to run, if anything. */
function etcdctlNeeds({ kind, settings }: Deployment): string {
  const needs = [
    kind === "k3s" && "k3s does not ship etcdctl; any from 3.4 on will do.",
    kind === "container" && "Run etcdctl inside etcd's container.",
    kind !== "openshift" &&
      !settings["cert-file"] &&
      !settings["advertise-client-urls"]?.startsWith("http:") &&
      "The log does not name etcd's certificates: if it uses TLS, set ETCDCTL_CACERT, ETCDCTL_CERT and ETCDCTL_KEY.",
  ];
  return needs.filter(Boolean).join(" ");
}

/** Says, in the first step that runs etcdctl, what that needs here. */
export function withEtcdctlNeeds(cluster: Pick<Cluster, "members">, steps: readonly NextStep[]): readonly NextStep[] {
  const first = steps.find(({ runsEtcdctl }) => runsEtcdctl);
  const needs = first && etcdctlNeeds(deploymentOf(cluster, null));
  return needs ? steps.map((step) => (step === first ? { ...step, advice: `${step.advice} ${needs}` } : step)) : steps;
}
