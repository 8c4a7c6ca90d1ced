/** The steps for a database that is at or near its quota. */

import type { Cluster } from "../diagnose/cluster.ts";
import { everyMember } from "../diagnose/members/addresses.ts";
import type { RemedyFor } from "../diagnose/remedies/remedy.ts";
import type { Situation, Steps } from "./advisers.ts";
import { anyMember, eachMember, onEach, revisions, saveSnapshot } from "./client.ts";
import { on } from "./deployments/shared/actions.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import { change, type NextStep, read } from "./steps.ts";

/** It comes before the compaction, which erases the history that shows who wrote most. */
function findWhatFillsIt(cluster: Cluster): NextStep {
  const client = anyMember(cluster);
  const { deployment } = client;
  const action = "see what fills it and who writes it, before a compaction erases the answer.";
  return deployment.isRemote
    ? read(`${on(deployment, action)} Save a snapshot, and give its file to etcdscope report.`, saveSnapshot(client))
    : read(on(deployment, action), `sudo etcdscope report ${deployment.dataFolder}`);
}

const STOP_THE_WRITER = change(
  "If one client writes most of it, stop or slow that client first, or the database fills again.",
);

/** Null where there is no etcdctl. */
function compact(cluster: Cluster): NextStep | null {
  const { deployment, etcdctl } = anyMember(cluster);
  const command = etcdctl((start) => `${start} compact --physical --command-timeout=5m "$(${revisions(start)})"`);
  if (!command.text) return null;
  return change(on(deployment, "drop the old revisions. Every key keeps its present value."), command);
}

function defragment(cluster: Cluster): NextStep {
  const client = eachMember(cluster, everyMember(cluster));
  return change(
    onEach(
      client,
      "shrink the file on every member, as the quota counts the file. This takes one at a time, and blocks each meanwhile.",
    ),
    client.ask("defrag"),
  );
}

function raiseQuota({ flagPlace }: Deployment): NextStep {
  return change(
    `If it is still nearly full, the data is in use: delete objects, or raise --quota-backend-bytes in ${flagPlace} and restart one member at a time.`,
  );
}

/** Kubernetes' apiserver compacts every five minutes. Null unless etcd logged that its own compaction is off. */
function compactRegularly(cluster: Cluster, { settings, flagPlace, apiserver }: Deployment): NextStep | null {
  const isOff = /^0s?$/.test(settings["auto-compaction-retention"] ?? "");
  const wasCompacted = cluster.members.some(({ streams }) =>
    streams.some(({ maintenance }) => maintenance.some(({ job }) => job === "compaction")),
  );
  if (!isOff || wasCompacted || apiserver) return null;
  return change(
    `Unless a client compacts, as Kubernetes does, set --auto-compaction-retention in ${flagPlace}: nothing drops old revisions now.`,
  );
}

export function quotaSteps({ stage }: RemedyFor<"no-space">, { cluster, ongoing, deployment }: Situation): Steps {
  const one = anyMember(cluster);
  const disarm = change(on(one.deployment, "let writes in again."), one.ask("disarm"));
  const afterwards = compactRegularly(cluster, deployment);
  const watchGrowth = read(
    on(one.deployment, "see what the database holds now and who writes it, so that it does not fill again."),
    !one.deployment.isRemote ? `sudo etcdscope report ${one.deployment.dataFolder}` : null,
  );
  if (!ongoing) return [watchGrowth, afterwards];
  if (stage === "shrunk") return [disarm, watchGrowth, afterwards];
  return [
    stage === "perhaps-full" && read(on(one.deployment, "see whether the alarm still stands."), one.ask("alarms")),
    findWhatFillsIt(cluster),
    STOP_THE_WRITER,
    compact(cluster),
    defragment(cluster),
    raiseQuota(deployment),
    stage !== "near" && disarm,
    afterwards,
  ];
}
