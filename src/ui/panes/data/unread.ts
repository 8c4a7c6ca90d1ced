import type { Scene } from "../../scene/scene.ts";

/** Why there are no figures from a data folder, and how to get them. */
export function whyUnread({ snapshot: { status }, members }: Scene): string {
  if (status.mode === "replay") return "Nothing from etcd's data folder was recorded up to here.";
  const failed = members.find(({ data }) => data?.problem)?.data;
  if (failed) return `${failed.path} cannot be read: ${failed.problem}.`;
  if (status.data === "off")
    return "etcd's data folder is not being read. Run etcdscope with no source on etcd's host, add --data, or give the folder as a source.";
  if (status.data === "on-request")
    return "Press d to follow one member's WAL over ssh. Its bytes, which include Secrets, then cross to this machine. Only counts and names are kept.";
  if (members.some(({ data }) => data)) return "Looking at the WAL.";
  return members.some(({ host }) => host?.latest && !host.latest.sample.dataDir)
    ? "Finding etcd's data folder needs root."
    : "No running etcd with a data folder has been found yet.";
}
