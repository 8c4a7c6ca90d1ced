/** A stretch of the time axis, in percent of its width. */
export interface Stretch {
  readonly left: number;
  readonly right: number;
}

export interface InLane<Item> {
  readonly item: Item;
  /** The room that is kept for its label, which may be wider than the item. Null if it has none. */
  readonly label: Stretch | null;
}

/** The width of a label's character on a page of full width. On a narrower one the label is cut, and never spills over. */
const CHARACTER_WIDTH = 0.78;
const LABEL_MARGIN = 1.5;
const MAX_LANES = 10;

/** A label begins where its item does, unless it would then pass the end of the axis. */
function roomFor({ left, right }: Stretch, label: string): Stretch {
  const width = Math.min(100, Math.max(right - left, label.length * CHARACTER_WIDTH + LABEL_MARGIN));
  return left + width <= 100 ? { left, right: left + width } : { left: Math.max(0, right - width), right };
}

/**
 * Puts each item, in the order given, into the first lane where neither it nor its label meets another. Items that
 * share a label have a lane to themselves, in which it is repeated where there is room. What fits in no lane shares
 * a last one, without labels.
 */
export function inLanes<Item extends Stretch & { readonly label: string }>(items: readonly Item[]): InLane<Item>[][] {
  const lanes: InLane<Item>[][] = [];
  const crowded: InLane<Item>[] = [];
  const isRepeated = ({ label }: Item): boolean => items.filter((other) => other.label === label).length > 1;
  const isFree = (lane: readonly InLane<Item>[], { left, right }: Stretch): boolean =>
    lane.every(({ label }) => !label || label.right <= left || label.left >= right);
  for (const item of items) {
    const label = roomFor(item, item.label);
    const lane = isRepeated(item)
      ? lanes.find(([first]) => first?.item.label === item.label)
      : lanes.find((other) => other[0] && !isRepeated(other[0].item) && isFree(other, label));
    if (lane) lane.push({ item, label: isFree(lane, label) ? label : null });
    else if (lanes.length < MAX_LANES) lanes.push([{ item, label }]);
    else crowded.push({ item, label: null });
  }
  return crowded.length > 0 ? [...lanes, crowded] : lanes;
}
