/** Calls `action` soon after a request, and at most once in `everyMs`. */
export function paced(
  action: () => void,
  everyMs: number,
): { readonly request: () => void; readonly cancel: () => void } {
  let timer: NodeJS.Timeout | undefined;
  let lastAt = Number.NEGATIVE_INFINITY;
  const run = (): void => {
    timer = undefined;
    lastAt = performance.now();
    action();
  };
  return {
    request() {
      timer ??= setTimeout(run, Math.max(0, lastAt + everyMs - performance.now()));
    },
    cancel: () => clearTimeout(timer),
  };
}
