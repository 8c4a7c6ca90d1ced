import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../text/format.ts";

const LATEST_MS = Date.UTC(9999, 0);

let cachedDate = -1;
let cachedMidnightMs = 0;

function digitsAt(text: string, from: number, count: number): number {
  let value = 0;
  for (let index = from; index < from + count; index++) {
    const digit = text.charCodeAt(index) - 48;
    if (!(digit >= 0 && digit <= 9)) return Number.NaN;
    value = value * 10 + digit;
  }
  return value;
}

/**
 * `2025-03-04T10:15:00.101+0100` and its kin, in epoch milliseconds with a fraction, or NaN. No zone means UTC.
 * `Date.parse` would drop the microseconds that joining needs, and read a time without a zone as local.
 */
export function parseTimestamp(text: string): number {
  const year = digitsAt(text, 0, 4);
  const month = digitsAt(text, 5, 2);
  const day = digitsAt(text, 8, 2);
  if (!(month >= 1 && month <= 12 && day >= 1 && day <= 31 && year >= 1970)) return Number.NaN;
  const date = year * 10_000 + month * 100 + day;
  if (date !== cachedDate) {
    cachedDate = date;
    cachedMidnightMs = Date.UTC(year, month - 1, day);
  }
  let ms = digitsAt(text, 11, 2) * HOUR_MS + digitsAt(text, 14, 2) * MINUTE_MS + digitsAt(text, 17, 2) * SECOND_MS;
  let index = 19;
  if (text[index] === "." || text[index] === ",") {
    let fraction = 0;
    let scale = 1;
    for (index++; index < text.length && index < 32; index++) {
      const digit = text.charCodeAt(index) - 48;
      if (digit < 0 || digit > 9) break;
      fraction = fraction * 10 + digit;
      scale *= 10;
    }
    ms += (fraction * SECOND_MS) / scale;
  }
  return inRange(cachedMidnightMs + ms - zoneOffsetMs(text, index));
}

function zoneOffsetMs(text: string, from: number): number {
  const at = text[from] === " " ? from + 1 : from;
  const sign = text[at];
  if (sign !== "+" && sign !== "-") return 0;
  const minutes = digitsAt(text, text[at + 3] === ":" ? at + 4 : at + 3, 2) || 0;
  return (sign === "+" ? 1 : -1) * (digitsAt(text, at + 1, 2) * HOUR_MS + minutes * MINUTE_MS);
}

export function hasZone(timestamp: string): boolean {
  return timestamp.endsWith("Z") || /:\d\d(?:[.,]\d+)? ?(?:[+-]\d\d|UTC)/.test(timestamp);
}

/** Epoch seconds, milliseconds, microseconds or nanoseconds, told apart by size. */
export function parseEpoch(value: number): number {
  if (value < 1e11) return inRange(Math.round(value * 1e6) / 1000);
  if (value < 1e14) return inRange(value);
  return inRange(value < 1e17 ? value / 1e3 : value / 1e6);
}

function inRange(ms: number): number {
  return ms > 0 && ms < LATEST_MS ? ms : Number.NaN;
}
