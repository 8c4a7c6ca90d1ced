/** Appends, and forgets the oldest once there are more than `limit`. */
export function pushCapped<Item>(list: Item[], item: Item, limit: number): void {
  if (list.push(item) > limit) list.shift();
}

/** For evidence: keeps the first few, which show how it began, and the latest. */
export function keepEnds<Item>(list: Item[], item: Item, limit: number): void {
  list[Math.min(list.length, limit - 1)] = item;
}
