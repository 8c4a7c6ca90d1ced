import { shellWord } from "../text/safe.ts";

/** `read` changes nothing. `change` can be undone, or loses no current data. `destructive` can lose data. */
export type Risk = "read" | "change" | "destructive";

/** What a command on a host looks at, so that a host with no shell can offer its own way to look. */
export type HostTopic = "disk" | "cpu" | "kernel-log" | "processes" | "ports" | "mounts" | "clock";

export interface Command {
  /** It runs as printed. Undefined if the deployment has no command for the action. */
  readonly text: string | undefined;
  /** What the operator must supply first. It is said once, in the first step that has it. */
  readonly needs?: string;
  /** It needs a shell on the member's host. */
  readonly isOnHost?: boolean;
  readonly topic?: HostTopic;
}

export interface NextStep extends Omit<Command, "text"> {
  readonly advice: string;
  /** It runs as printed, on the host that the advice names. */
  readonly command?: string;
  readonly risk: Risk;
  /** It keeps a copy of the data. A destructive step comes only after such a step. */
  readonly keepsCopy?: boolean;
  /** It says what to leave alone, and is no action. */
  readonly isWarning?: boolean;
}

/** A plain string is a command for a shell on the member's host. */
type Given = Command | string | null | undefined;

function step(risk: Risk, advice: string, given: Given): NextStep {
  const { text, ...about } =
    typeof given === "string" ? { text: given, isOnHost: true } : (given ?? { text: undefined });
  return { advice, command: text || undefined, risk, ...about };
}

export const read = (advice: string, command?: Given): NextStep => step("read", advice, command);

export const change = (advice: string, command?: Given): NextStep => step("change", advice, command);

export const keepCopy = (advice: string, command: Given): NextStep => ({ ...change(advice, command), keepsCopy: true });

/** Only where the evidence proves that it is needed, and after a `keepCopy`. */
export const destructive = (advice: string, command?: Given): NextStep => step("destructive", advice, command);

export const avoid = (advice: string): NextStep => ({ advice, risk: "read", isWarning: true });

export const lookAt = (topic: HostTopic, text: string): Command => ({ text, topic, isOnHost: true });

/** A command that needs no shell on the member's host, as those of kubectl. */
export const anywhere = (text: string): Command => ({ text });

/** A path from a log as one word of a command, which no program takes for an option. */
export function pathWord(path: string): string {
  return shellWord(path.startsWith("-") ? `./${path}` : path);
}

/** A word for what the log does not say. The shell refuses to go on until the operator has set it. `what` is never log text. */
export function variable(name: string, what: string): string {
  return `"\${${name}:?set it to ${what}}"`;
}

/** The backup that is to be restored. `isThere` goes before a command that erases data to make way for it. */
export function backupFile(what: string): { readonly word: string; readonly isThere: string } {
  const word = variable("BACKUP", what);
  return { word, isThere: `ls -lL ${word}` };
}

/** Makes the name of a copy unique. */
export const STAMP = "$(date +%Y%m%d-%H%M%S)";
