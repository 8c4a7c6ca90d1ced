import type { Share } from "../../../probes/data/reading.ts";
import type { Level, Scope, StoredPart } from "../../../store/data/breakdown.ts";
import { prefixInWords, resourceAt } from "../../../text/key-places.ts";
import { printable } from "../../../text/safe.ts";
import { cutMiddle } from "../../../text/width.ts";
import { writerInWords } from "../../../wording/data.ts";
import { dim, type Phrase } from "../../components/tones.ts";
import { type Item, matches } from "../../scene/cursor.ts";

/** A row of either list of the Data view. */
export type Part = Pick<StoredPart, "level" | "prefix" | "namespace" | "key" | "writer" | "isEncrypted">;

/** The filter applies before the rows are added up, so that a resource's row is that of its matching keys. */
export function matching<Row extends Share>(shares: readonly Row[], filter: string): readonly Row[] {
  const textOf = ({ prefix, namespace, key, writer }: Share): string =>
    `${key ?? `${prefix}${namespace ?? ""}`} ${prefixInWords(prefix)} ${writer ?? ""}`;
  return filter ? shares.filter((share) => matches(textOf(share), filter)) : shares;
}

/** What follows a pane's own name in its title, such as " in configmaps/shop". */
export function scopeInWords({ prefix, namespace }: Scope): string {
  if (prefix === undefined) return "";
  const resource = resourceAt(prefix);
  return ` in ${resource?.plural ?? prefixInWords(prefix)}${namespace ? `${resource ? "/" : ""}${namespace}` : ""}`;
}

export function levelName(level: Level, isKubernetes: boolean): string {
  if (level === "key") return "key";
  return isKubernetes ? (level === "prefix" ? "resource" : "namespace") : "prefix";
}

/** A custom resource's API group gives way first, and `note` after it. */
export function partLabel({ level, prefix, namespace, key }: Part, width: number, note = ""): Phrase[] {
  const suffix = note && dim(` (${note})`);
  const fit = (name: string, ...extras: (Phrase | "")[]): Phrase[] => {
    const kept = extras.filter((extra) => extra !== "");
    const fits = name.length + kept.reduce((sum, { text }) => sum + text.length, 0) <= width;
    return fits || kept.length === 0
      ? [{ text: cutMiddle(printable(name), width) }, ...kept]
      : fit(name, ...kept.slice(1));
  };
  if (level === "namespace") return namespace === null ? [dim("all others")] : fit(namespace, suffix);
  if (level === "key")
    return key === null
      ? [dim("all other keys")]
      : fit(key.slice(prefix.length + (namespace === null ? 0 : namespace.length + 1)) || key);
  const resource = resourceAt(prefix);
  return fit(resource?.plural ?? prefixInWords(prefix), resource?.group ? dim(`.${resource.group}`) : "", suffix);
}

export function writerPhrase(part: Pick<Part, "writer" | "isEncrypted">): Phrase {
  return { text: writerInWords(part), tone: part.writer === null ? "dim" : "bold" };
}

export function partId(part: Part): string {
  return JSON.stringify(part[part.level]);
}

/** Enter goes down from a resource to its namespaces, and from those to their keys. */
export function partItem({ level, prefix, namespace, key }: Part): Omit<Item, "id"> {
  if (level === "key") return key === null ? {} : { copy: { what: "key", text: key } };
  const text = level === "prefix" || namespace === null ? prefix : `${prefix}${namespace}/`;
  return { scope: level === "prefix" ? { prefix } : { prefix, namespace }, copy: { what: "prefix", text } };
}
