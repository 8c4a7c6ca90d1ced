import { splitKubernetesKey, withoutRoot } from "../text/kubernetes-keys.ts";
import { printable } from "../text/safe.ts";
import { cutEnd, cutMiddle, widthOf } from "../text/width.ts";
import { dim, type Line, span } from "./line.ts";

const MIN_NAMESPACE = 7;
const MIN_RESOURCE = 10;
/** Enough to tell one Helm release or generated pod name from another. */
const ROOM_FOR_NAME = 24;

/** The resource and the name tell most, so the namespace and a custom resource's API group give way first. */
export function keyLabel(key: string, width: number): Line {
  const parts = splitKubernetesKey(printable(key));
  if (!parts?.name || width < 20) return [span(cutMiddle(printable(withoutRoot(key)), width))];
  const { name } = parts;
  let { resource } = parts;
  let namespace = parts.namespace === null ? "" : `${parts.namespace}/`;
  const over = (nameWidth: number): number => widthOf(resource) + 1 + widthOf(namespace) + nameWidth - width;
  if (over(widthOf(name)) > 0) resource = resource.replace(/^[^/]*\.[^/]*\//, "…");
  if (over(widthOf(name)) > 0 && parts.namespace !== null)
    namespace = `${cutEnd(parts.namespace, Math.max(MIN_NAMESPACE, widthOf(parts.namespace) - over(widthOf(name))))}/`;
  const least = Math.min(widthOf(name), ROOM_FOR_NAME);
  if (over(least) > 0 && namespace !== "") namespace = "…/";
  if (over(least) > 0) resource = cutEnd(resource, Math.max(MIN_RESOURCE, widthOf(resource) - over(least)));
  return [span(`${resource}/`), dim(namespace), span(cutMiddle(name, -over(0), 0.6))];
}
