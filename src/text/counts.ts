/** `61,022`. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(?:\d{3})+$)/g, ",");
}

/** A number of events a second: `212`, `9.8`, `0.1`, `<0.1`. */
export function formatRate(perSecond: number): string {
  if (perSecond > 0 && perSecond < 0.05) return "<0.1";
  return perSecond < 9.95 ? String(Number(perSecond.toFixed(1))) : formatCount(perSecond);
}

export function countOf(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatCount(count)} ${Math.round(count) === 1 ? noun : nouns}`;
}
