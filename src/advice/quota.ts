/** The steps for a database that is at or near its quota. */

import type { Cluster } from "../diagnose/cluster.ts";
import { placeInWords } from "../diagnose/data/filling.ts";
import { everyMember } from "../diagnose/members/addresses.ts";
import type { Filling } from "../diagnose/remedies/filling.ts";
import type { RemedyFor } from "../diagnose/remedies/remedy.ts";
import { resourceAt } from "../text/key-places.ts";
import { shellWord } from "../text/safe.ts";
import type { Situation, Steps } from "./advisers.ts";
import { anyMember, eachMember, onEach, revisions, saveSnapshot } from "./client.ts";
import { on } from "./deployments/shared/actions.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import { anywhere, type Command, change, type NextStep, read } from "./steps.ts";

/** It comes before the compaction, which erases the history that shows who wrote most. */
function findWhatFillsIt(cluster: Cluster): NextStep {
  const client = anyMember(cluster);
  const { deployment } = client;
  const action = "see what fills it and who writes it, before a compaction erases the answer.";
  return deployment.isRemote
    ? read(`${on(deployment, action)} Save a snapshot, and give its file to etcdscope report.`, saveSnapshot(client))
    : read(on(deployment, action), `sudo etcdscope report ${deployment.dataFolder}`);
}

function stopTheWriter(filling: Filling | undefined): NextStep | null {
  const { culprit, place, stored } = filling ?? {};
  if (culprit && place)
    return change(
      `Stop or slow ${culprit.name} first, which ${culprit.confidence === "likely" ? "writes" : "probably writes"} ${placeInWords(place)}, or the database fills again.`,
    );
  if (place)
    return change(
      `Stop or slow whatever writes ${placeInWords(place)} first, or the database fills again.${resourceAt(place.prefix) ? " The stored objects do not name it, and the apiserver's audit log does." : ""}`,
    );
  // The database was walked, and no one resource stands out.
  if (stored) return null;
  return change("If one client writes most of it, stop or slow that client first, or the database fills again.");
}

/** kubectl lists in pages, so this does not load etcd as a whole list would. */
function listObjects({ prefix, namespace }: NonNullable<Filling["place"]>): Command | null {
  const resource = resourceAt(prefix);
  if (!resource) return null;
  const name = shellWord([resource.plural, resource.group ?? []].flat().join(".").replace(/^-+/, ""));
  return anywhere(
    `kubectl get ${name} ${namespace === null ? "--all-namespaces" : shellWord(`--namespace=${namespace}`)} | head -20`,
  );
}

/** Under the alarm a plain delete gets through, but one that waits for a finalizer or a pod's end is a write, and does not. */
function makeRoomForLiveData({ place }: Filling, { flagPlace }: Deployment, isFull: boolean): NextStep[] {
  const raise = `raise --quota-backend-bytes in ${flagPlace}, and restart one member at a time.`;
  const what = place ? `the ${placeInWords(place)}` : "the keys";
  const remove = read(
    `See which of ${what} can go, and delete those. Only then do a compaction and a defragmentation give room back.`,
    place && listObjects(place),
  );
  return isFull
    ? [change(`It is full of live data, which no compaction removes. To get writes going, ${raise}`), remove]
    : [remove, change(`If all of it is needed, ${raise}`)];
}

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

export function quotaSteps(
  { stage, filling }: RemedyFor<"no-space">,
  { cluster, ongoing, deployment }: Situation,
): Steps {
  const one = anyMember(cluster);
  const disarm = change(on(one.deployment, "let writes in again."), one.ask("disarm"));
  const afterwards = compactRegularly(cluster, deployment);
  const watchGrowth = read(
    on(one.deployment, "see what the database holds now and who writes it, so that it does not fill again."),
    !one.deployment.isRemote ? `sudo etcdscope report ${one.deployment.dataFolder}` : null,
  );
  if (!ongoing) return [watchGrowth, afterwards];
  if (stage === "shrunk") return [disarm, watchGrowth, afterwards];
  const isFull = stage !== "near";
  const first = [
    stage === "perhaps-full" && read(on(one.deployment, "see whether the alarm still stands."), one.ask("alarms")),
    !filling?.stored && !filling?.culprit && findWhatFillsIt(cluster),
    stopTheWriter(filling),
  ];
  const bulk = filling?.stored?.bulk;
  if (filling && bulk === "live") {
    const disarmAgain = {
      ...disarm,
      advice: on(one.deployment, "disarm the alarm once more, in case it came back meanwhile."),
    };
    const [urgent, later] = makeRoomForLiveData(filling, deployment, isFull);
    return [...first, urgent, isFull && disarm, later, compact(cluster), defragment(cluster), isFull && disarmAgain];
  }
  return [
    ...first,
    bulk !== "free" && compact(cluster),
    defragment(cluster),
    !bulk && raiseQuota(deployment),
    isFull && disarm,
    afterwards,
  ];
}
