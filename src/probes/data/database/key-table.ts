/** The figures that are kept for each key, in this order. */
const FIELDS = 4;
const [HASH, GROUP, LIVE_BYTES, TOTAL_BYTES] = [0, 1, 2, 3];
const KEYS_IN_A_BLOCK = 2 ** 14;

/** 53 bits, so that two of a million keys are alike about once in 20,000 databases. */
export function hashOf(view: DataView, start: number, end: number): number {
  let low = 0x811c9dc5 ^ (end - start);
  let high = 0x9747b28c | 0;
  for (let at = start; at < end; ) {
    const isWord = at + 4 <= end;
    const word = isWord ? view.getInt32(at, true) : view.getUint8(at);
    at += isWord ? 4 : 1;
    low = Math.imul(low ^ word, 0xcc9e2d51);
    low ^= low >>> 15;
    high = Math.imul((high + word) ^ (high >>> 13), 0x5bd1e995) ^ low;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/**
 * A few figures for every key of a database, found by a hash of the key's bytes. A key's place is its number in the
 * order of first sight. A `Map` of a million key names would take 200 MB from a host that may have none to spare.
 */
export class KeyTable {
  size = 0;
  /** Open addressing: each slot holds a key's place plus one, or zero. */
  private slots = new Uint32Array(KEYS_IN_A_BLOCK);
  private readonly blocks: Float64Array[] = [];

  /** Adds the key if it is new, which makes `size` grow. */
  placeOf(hash: number): number {
    const slot = this.slotOf(hash);
    const found = this.slots[slot] ?? 0;
    if (found !== 0) return found - 1;
    const place = this.size++;
    if (place % KEYS_IN_A_BLOCK === 0) this.blocks.push(new Float64Array(KEYS_IN_A_BLOCK * FIELDS));
    this.set(place, HASH, hash);
    this.slots[slot] = place + 1;
    if (2 * this.size > this.slots.length) this.grow();
    return place;
  }

  group(place: number): number {
    return this.get(place, GROUP);
  }

  setGroup(place: number, group: number): void {
    this.set(place, GROUP, group);
  }

  /** Of its last revision. Zero if that deleted it. */
  liveBytes(place: number): number {
    return this.get(place, LIVE_BYTES);
  }

  /** Of all its revisions. */
  totalBytes(place: number): number {
    return this.get(place, TOTAL_BYTES);
  }

  addRevision(place: number, bytes: number, isDeletion: boolean): void {
    this.set(place, LIVE_BYTES, isDeletion ? 0 : bytes);
    this.set(place, TOTAL_BYTES, this.totalBytes(place) + bytes);
  }

  private slotOf(hash: number): number {
    const mask = this.slots.length - 1;
    let slot = hash & mask;
    for (let found = this.slots[slot]; found && this.get(found - 1, HASH) !== hash; found = this.slots[slot])
      slot = (slot + 1) & mask;
    return slot;
  }

  private grow(): void {
    this.slots = new Uint32Array(2 * this.slots.length);
    for (let place = 0; place < this.size; place++) this.slots[this.slotOf(this.get(place, HASH))] = place + 1;
  }

  private get(place: number, field: number): number {
    return this.blocks[Math.floor(place / KEYS_IN_A_BLOCK)]?.[(place % KEYS_IN_A_BLOCK) * FIELDS + field] ?? 0;
  }

  private set(place: number, field: number, value: number): void {
    const block = this.blocks[Math.floor(place / KEYS_IN_A_BLOCK)];
    if (block) block[(place % KEYS_IN_A_BLOCK) * FIELDS + field] = value;
  }
}
