import { redact } from "../../text/redact.ts";
import { detach } from "../../text/safe.ts";
import type { Settings } from "../facts.ts";
import { SETTING_NAMES } from "../facts.ts";
import type { LogRecord } from "../formats/record.ts";
import type { MessageRow } from "./row.ts";

type SettingName = (typeof SETTING_NAMES)[number];

/** A longer value is no path or list of URLs, and a cut one would name something else. */
const MAX_SETTING_LENGTH = 1024;

function settingsFrom(lookUp: (name: SettingName) => string | null | undefined): Settings {
  const settings: Settings = {};
  for (const name of SETTING_NAMES) {
    const value = lookUp(name);
    if (value && value.length <= MAX_SETTING_LENGTH) settings[name] = redact(detach(value));
  }
  return settings;
}

/** Go takes `-flag`, `--flag=value` and `--flag value` alike, and the last of two equal flags. */
export function flagValue(args: readonly string[], name: string): string | undefined {
  const at = args.findLastIndex((arg) => arg.replace(/^--?|=.*/gs, "") === name && arg.startsWith("-"));
  const arg = args[at];
  return arg?.includes("=") ? arg.slice(arg.indexOf("=") + 1) : arg && args[at + 1];
}

export function settingsInArgs(args: readonly string[]): Settings {
  return settingsFrom((name) => flagValue(args, name));
}

export function settingsInFields({ fields }: LogRecord): Settings {
  const fieldOf = (name: string): string | null | undefined =>
    Array.isArray(fields.value(name)) ? fields.list(name).join(",") : fields.text(name);
  // The line of a stop has the peer URLs under a name that no flag has.
  return settingsFrom(
    (name) => fieldOf(name) ?? (name === "initial-advertise-peer-urls" ? fieldOf("advertise-peer-urls") : null),
  );
}

/** What the path of a snapshot, the database or a WAL file tells. */
export function dataFolderOf(path: string | null | undefined): Settings {
  const folder = /^(.+)\/member\/(?:snap|wal)\/[^/]+$/.exec(path ?? "")?.[1];
  return settingsFrom((name) => (name === "data-dir" ? folder : null));
}

function tlsRow(prefix: "" | "peer-", side: string, older: string): MessageRow {
  return {
    messages: [`starting with ${side} TLS`],
    patterns: [new RegExp(`^${older}: cert = `)],
    meaning: `The certificates for the ${side} port.`,
    examples: [`${older}: cert = a.crt, key = a.key, trusted-ca = ca.crt`],
    details: ({ fields, message }) => {
      const file = (name: string): string | undefined =>
        new RegExp(`(?:^| )${name} = ([^,]*)`).exec(fields.text("tls-info") ?? message)?.[1];
      const files = {
        [`${prefix}cert-file`]: file("cert"),
        [`${prefix}key-file`]: file("key"),
        [`${prefix}trusted-ca-file`]: file("trusted-ca"),
      };
      return { settings: settingsFrom((name) => files[name]) };
    },
  };
}

function olderRow(name: SettingName, label: string): MessageRow {
  return {
    patterns: [new RegExp(`^${label} = (.+)`)],
    meaning: `The value of --${name}.`,
    examples: [`${label} = x`],
    details: (_, [, value]) => ({ settings: settingsFrom((other) => (other === name ? value : null)) }),
  };
}

export const settingRows: readonly MessageRow[] = [
  tlsRow("", "client", "ClientTLS"),
  tlsRow("peer-", "peer", "peerTLS"),
  olderRow("data-dir", "data dir"),
  olderRow("advertise-client-urls", "advertise client URLs"),
  olderRow("initial-advertise-peer-urls", "initial advertise peer URLs"),
  olderRow("initial-cluster", "initial cluster"),
  {
    messages: ["purged"],
    patterns: [/^purged file (.{1,1000}) successfully/],
    meaning: "An old snapshot or WAL file was deleted, as etcd keeps only the last few.",
    examples: ["purged file /var/lib/etcd/member/snap/1.snap successfully"],
    // Once a log's start has been rotated away, this is the line that still names the data folder.
    details: ({ fields }, [, path = fields.text("path")]) => ({ settings: dataFolderOf(path) }),
  },
  {
    messages: ["set cluster version from store", "set initial cluster version"],
    meaning: "The version that all the members have agreed to speak.",
    details: ({ fields }) => {
      const version = /^3\.\d+/.exec(fields.text("cluster-version") ?? "")?.[0];
      return { settings: version ? { "cluster-version": version } : {} };
    },
  },
  {
    messages: ["closing etcd server", "server has been already initialized", "now serving peer/client/metrics"],
    meaning: "This member's data folder and addresses.",
    details: (record) => ({ settings: settingsInFields(record) }),
  },
];
