import * as z from "zod/mini";
import { REPLY_IDS } from "../../probes/index.ts";
import { COMPONENTS } from "../../text/kubernetes-components.ts";

/** The stored format, which docs/formats.md describes: gzip around one JSON object a line. */
export const FORMAT = "etcdscope-recording";
export const VERSION = 2;

export const MAX_STORED_BYTES = 100_000_000;
export const MAX_UNPACKED_BYTES = 2_000_000_000;

/** Any later, and it is no date that can be printed. */
const time = z.number().check(z.gte(0), z.lte(2 ** 48));
const count = z.int().check(z.gte(0));
const stream = z.object({
  key: z.string(),
  label: z.string(),
  origin: z.nullable(z.string()),
  host: z.nullable(z.string()),
});
const file = z.number();
const line = { log: z.number(), line: count, offset: count, atMs: time, text: z.string() };
const complaint = z.object({
  from: z.enum(["client", "bitnami", "supervisor", "talos"]),
  text: z.string(),
  target: z.optional(z.string()),
});

export const header = z.object({ format: z.literal(FORMAT), version: z.int().check(z.gte(1)) });

/** Version 1 stored each file's text with its wrappers, and these entries are found only there. */
const VERSION_1_ENTRIES = {
  file: z.object({
    type: z.literal("file"),
    file,
    log: z.object({
      name: z.string(),
      stream,
      named: z.boolean(),
      program: z.optional(z.enum([...COMPONENTS, "audit"])),
      skipBytes: z.optional(z.number()),
      clock: z.optional(
        z.object({ atMs: time, zoneOffsetMs: z.number().check(z.gte(-1e8), z.lte(1e8)), isNow: z.boolean() }),
      ),
      loss: z.optional(z.string()),
      notes: z.optional(z.array(z.string())),
    }),
  }),
  text: z.object({ type: z.literal("text"), file, text: z.string() }),
  cut: z.object({ type: z.literal("cut"), file, reason: z.string() }),
};

const ENTRIES = {
  ...VERSION_1_ENTRIES,
  log: z.object({ type: z.literal("log"), log: z.number(), source: z.string(), stream }),
  line: z.object({ type: z.literal("line"), ...line }),
  kubernetes: z.object({
    type: z.literal("kubernetes"),
    ...line,
    component: z.enum([...COMPONENTS, "k3s"]),
    node: z.nullable(z.string()),
  }),
  input: z.object({
    type: z.literal("input"),
    counts: z.record(z.string(), count),
    notes: z.array(z.string()),
    complaint: z.optional(z.object({ streamKey: z.string(), latest: z.nullable(complaint) })),
    logs: z.array(
      z.object({ program: z.enum([...COMPONENTS, "audit", "k3s", "etcd"]), source: z.string(), lines: count }),
    ),
  }),
  reply: z.object({
    type: z.literal("reply"),
    probe: z.enum(REPLY_IDS),
    stream,
    atMs: time,
    steadyMs: time,
    reply: z.union([
      z.object({ text: z.string() }),
      z.object({ problem: z.string(), unansweredMs: z.optional(time), isAbsent: z.optional(z.boolean()) }),
    ]),
  }),
  gap: z.object({
    type: z.literal("gap"),
    source: z.string(),
    host: z.nullable(z.string()),
    streamKey: z.nullable(z.string()),
    why: z.enum(["source-lost", "paused", "lines-dropped"]),
    message: z.string(),
    fromMs: time,
    toMs: z.nullable(time),
  }),
  continues: z.object({ type: z.literal("continues"), atMs: time }),
  clock: z.object({ type: z.literal("clock"), atMs: time }),
  note: z.object({ type: z.literal("note"), text: z.string() }),
};

const anyEntry = z.object({ type: z.string(), probe: z.optional(z.string()) });

export type Entry = z.infer<(typeof ENTRIES)[keyof typeof ENTRIES]>;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
export type Version1Entry = EntryOf<keyof typeof VERSION_1_ENTRIES>;
export type LineEntry = EntryOf<"line" | "kubernetes">;

/** Null for a type or a probe that this release does not know, which a later one may add. Throws if the line is damaged. */
export function parseEntry(text: string): Entry | null {
  const value = JSON.parse(text);
  const { type, probe } = anyEntry.parse(value);
  if (!Object.hasOwn(ENTRIES, type) || (probe !== undefined && !REPLY_IDS.some((id) => id === probe))) return null;
  return ENTRIES[type as Entry["type"]].parse(value);
}
