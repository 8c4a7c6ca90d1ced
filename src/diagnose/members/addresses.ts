import { uniq } from "es-toolkit";
import { historyOfMember } from "../../cluster/history.ts";
import type { Member } from "../../store/selectors/members.ts";
import { settingsOf } from "../../store/selectors/settings.ts";
import type { Cluster } from "../cluster.ts";
import { subjectById, subjectOf } from "../cluster.ts";
import type { Subject } from "../types.ts";

/** Members' addresses, for commands to quote. Nothing here connects to one. */

function firstUrl(urls: string | undefined): string | null {
  return (
    urls
      ?.split(",")
      .find((url) => /^https?:\/\/(?:\w[\w.-]*|\[[\da-f:.]+\]):\d+\/?$/i.test(url))
      ?.replace(/\/$/, "") ?? null
  );
}

export function hostAndPort(url: string): readonly [string, string] {
  const [, host = "", port = ""] = /\/\/\[?(.*?)\]?:(\d+)$/.exec(url) ?? [];
  return [host, port];
}

/** A member that has data needs no --initial-advertise-peer-urls, and then logs this, wherever it is. */
const DEFAULT_PEER_URL = "http://localhost:2380";

export function peerUrlOf({ members }: Pick<Cluster, "members">, { id, member }: Subject): string | null {
  const heard = members.flatMap(({ streams }) => streams.flatMap(({ peers }) => peers.urls.get(id ?? "") ?? []));
  const own = firstUrl(settingsOf(member)["initial-advertise-peer-urls"]);
  return (own === DEFAULT_PEER_URL ? null : own) ?? firstUrl(heard.at(-1));
}

/** No member logs another's client URL. Where that log was not read, it is taken to use the same port on its own host. */
export function clientUrlOf(cluster: Pick<Cluster, "members">, subject: Subject): string | null {
  const logged = (member: Member | null): string | null => firstUrl(settingsOf(member)["advertise-client-urls"]);
  const own = logged(subject.member);
  const peerUrl = peerUrlOf(cluster, subject);
  if (own || !peerUrl) return own;
  const known = cluster.members.map(logged).filter((url) => url !== null);
  const [, scheme = peerUrl.split(":")[0], port = "2379"] = /^(\w+):.*:(\d+)$/.exec(known[0] ?? "") ?? [];
  const guess = peerUrl.replace(/^\w+(.*:)\d+$/, `${scheme}$1${port}`);
  return known.includes(guess) ? null : guess;
}

/** The cluster's present members, whether or not their logs were read. */
export function everyMember(cluster: Cluster): Subject[] {
  const { members, history } = cluster;
  const heard = members.flatMap(({ streams }) => streams.flatMap(({ peers }) => [...peers.urls.keys()]));
  const removed = members.flatMap(({ streams }) => streams.flatMap(({ peers }) => peers.removed));
  const hasLeft = (id: string): boolean =>
    (historyOfMember(history, id)?.now.condition ?? (removed.includes(id) && "removed")) === "removed";
  const ids = uniq([...(history.now.voters ?? heard), ...members.flatMap(({ id }) => id ?? [])]);
  return [
    ...ids.filter((id) => !hasLeft(id)).map((id) => subjectById(cluster, id)),
    ...members.filter(({ id }) => id === null).map(subjectOf),
  ];
}

export function everyOther(cluster: Cluster, subject: Subject): Subject[] {
  return everyMember(cluster).filter(
    ({ id, member }) => id !== subject.id || (id === null && member?.key !== subject.member?.key),
  );
}

/** Whether `everyMember` is complete. An excerpt names only the peers that it happens to mention. */
export function isEveryMemberKnown({ history }: Cluster): boolean {
  return history.now.voters !== null;
}
