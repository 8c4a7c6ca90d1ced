import * as z from "zod/mini";
import { DEFAULT_LEASE_DEADLINE_MS, type LeaseDeadline } from "../diagnose/impact.ts";

import { InputError } from "../sources/errors.ts";
import { isSshDestination } from "../sources/ssh/shell.ts";
import { readTime, spanMs, type TimeInWords, type TimeOption } from "./typed-time.ts";

function metricsUrl(text: string): string | null {
  const spelled = text.includes("://") ? text : `http://${text}`;
  if (!URL.canParse(spelled)) return null;
  const url = new URL(spelled);
  if (url.pathname === "/") url.pathname = "/metrics";
  return url.protocol === "http:" || url.protocol === "https:" ? url.href : null;
}

function speed(text: string): number | null {
  if (text === "max") return Number.POSITIVE_INFINITY;
  return /^\d*\.?\d+x?$/.test(text) ? Number.parseFloat(text) || null : null;
}

function sizeBytes(text: string): number | null {
  const [, amount, unit = "", binary] = /^(\d*\.?\d+) ?([MG])(i)?B?$/i.exec(text.trim()) ?? [];
  const bytes = Number(amount) * (binary ? 1024 : 1000) ** (unit.toUpperCase() === "G" ? 3 : 2);
  return bytes >= 1e6 ? bytes : null;
}

/** A string that `read` turns into a value, or refuses with null. */
function parsed<Value>(expected: string, read: (text: string) => Value | null) {
  const convert = z.transform((text: string, context) => {
    const value = read(text);
    if (value !== null) return value;
    context.issues.push({ code: "custom", input: text, message: `takes ${expected}, not "${text}"` });
    return z.NEVER;
  });
  return z.pipe(z.string(), convert);
}

const time = z.optional(z.string());
const duration = z.optional(
  parsed("a duration of up to 24 days, such as 30s", (text) => (spanMs(text) < 2 ** 31 && spanMs(text)) || null),
);
const flag = z._default(z.boolean(), false);

const schema = z.object({
  podLogs: z.optional(parsed("a folder", (text) => text || null)),
  since: time,
  until: time,
  ssh: z._default(z.array(parsed("[user@]host", (text) => (isSshDestination(text) ? text : null))), []),
  sudo: flag,
  unit: z.optional(parsed("a systemd unit's name", (text) => (/^\w[\w@.:\\-]{0,200}$/.test(text) ? text : null))),
  hostStats: z.optional(z.boolean()),
  data: z.optional(z.boolean()),
  for: duration,
  wait: duration,
  recordSize: z.optional(parsed("a size of 1MB or more, such as 500MB", sizeBytes)),
  onIncident: z.optional(parsed("a shell command", (text) => text.trim() || null)),
  record: z.optional(parsed("a file name", (text) => (text === "" || text === "-" ? null : text))),
  metrics: z.optional(z.boolean()),
  metricsUrl: z._default(z.array(parsed("an http or https URL", metricsUrl)), []),
  leaseDeadline: z.optional(parsed("a duration such as 10s", (text) => spanMs(text) || null)),
  speed: z.optional(parsed("a number above 0, or max", speed)),
  failOn: z.optional(
    parsed(
      "info, warning or critical",
      (text) => (["info", "warning", "critical"] as const).find((severity) => severity === text) ?? null,
    ),
  ),
  json: flag,
  markdown: flag,
  html: flag,
  ascii: flag,
  color: z._default(z.boolean(), true),
});

export type Options = Omit<z.infer<typeof schema>, "since" | "until"> & { since?: TimeOption; until?: TimeOption };

function timeOf(flag: string, text: string | undefined, inWords?: TimeInWords): TimeOption | undefined {
  if (text === undefined) return undefined;
  const option = readTime(text, inWords);
  if (typeof option !== "string") return option;
  throw new InputError(
    `--${flag} takes a time such as 2026-10-04T05:44:00Z or 05:44, or a span such as 10m, not "${text}"${option}`,
  );
}

/** `inWords` reads the times that are no plain span. */
export function checkOptions(raw: unknown, inWords?: TimeInWords): Options {
  const result = schema.safeParse(raw, { jitless: true });
  if (!result.success) {
    const [issue] = result.error.issues;
    throw new InputError(
      `--${String(issue?.path[0]).replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${issue?.message}`,
    );
  }
  const options = result.data;
  const formats = (["json", "markdown", "html"] as const).filter((format) => options[format]);
  if (formats.length > 1) throw new InputError(`--${formats[0]} and --${formats[1]} cannot be combined; choose one`);
  if (options.sudo && options.ssh.length === 0)
    throw new InputError("--sudo applies to --ssh hosts; on this host, run etcdscope itself with sudo");
  if (options.metrics === false && options.metricsUrl.length > 0)
    throw new InputError("--no-metrics and --metrics-url cannot be combined; choose one");
  if (options.recordSize !== undefined && options.record === undefined)
    throw new InputError("--record-size limits a recording; add --record FOLDER/");
  if (options.unit !== undefined && options.podLogs !== undefined)
    throw new InputError("--unit and --pod-logs name two places for one log; choose one");
  return { ...options, since: timeOf("since", options.since, inWords), until: timeOf("until", options.until, inWords) };
}

export function leaseDeadlineOf({ leaseDeadline }: Options): LeaseDeadline {
  return { ms: leaseDeadline ?? DEFAULT_LEASE_DEADLINE_MS, isAssumed: leaseDeadline === undefined };
}

/** Null stands for the bare flag: loopback, on the port that etcd logged. */
export function metricsUrlsOf({ metrics, metricsUrl: urls }: Options): (string | null)[] {
  return urls.length > 0 ? [...new Set(urls)] : metrics ? [null] : [];
}
