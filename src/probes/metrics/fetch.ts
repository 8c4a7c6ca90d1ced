import { Deadline } from "../../sources/deadline.ts";
import { errorCode, errorMessage, InputError } from "../../sources/errors.ts";
import type { SshShell } from "../../sources/ssh/shell.ts";
import { shellWord } from "../../text/safe.ts";
import type { Reply } from "../types.ts";
import { USED_FAMILIES } from "./prometheus-text.ts";

/** A live etcd answers in milliseconds, from memory. */
const METRICS_TIMEOUT_MS = 2000;
/** etcd's reply is under 200 kB; with `--metrics=extensive`, under 1 MB. */
const MAX_REPLY_BYTES = 4 * 1024 * 1024;

const TIMED_OUT: Reply = {
  problem: `no answer within ${METRICS_TIMEOUT_MS / 1000}s`,
  unansweredMs: METRICS_TIMEOUT_MS,
};
/** The host answered, and nothing listens on the port. */
export const REFUSED = "connection refused";
const CLOSED: Reply = { problem: REFUSED, isAbsent: true };
const TOO_LARGE = { problem: "the reply is over 4 MiB" };

export interface FetchOptions {
  /** Keeps the text of a reply whose status is an error, as that of an unhealthy member. */
  readonly keepsErrors?: boolean;
}

/** Redirects are not followed: they would lead to an address that the user did not give. */
export async function fetchHere(url: string, signal: AbortSignal, { keepsErrors }: FetchOptions = {}): Promise<Reply> {
  const { get } = url.startsWith("https:") ? await import("node:https") : await import("node:http");
  return new Promise((resolve) => {
    const finish = (reply: Reply): void => {
      deadline.cancel();
      signal.removeEventListener("abort", stop);
      request.destroy();
      resolve(reply);
    };
    const stop = (): void => finish({ problem: "stopped" });
    const deadline = new Deadline(METRICS_TIMEOUT_MS, () => finish(TIMED_OUT));
    const request = get(url, { agent: false }, (response) => {
      if (response.statusCode !== 200 && !keepsErrors) finish({ problem: `HTTP status ${response.statusCode}` });
      const chunks: Buffer[] = [];
      let sizeBytes = 0;
      response.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        sizeBytes += chunk.length;
        if (sizeBytes > MAX_REPLY_BYTES) finish(TOO_LARGE);
      });
      response.on("end", () => finish({ text: Buffer.concat(chunks).toString("latin1") }));
      response.on("error", () => finish({ problem: "the reply was cut short" }));
    });
    request.on("error", (error) =>
      finish(errorCode(error) === "ECONNREFUSED" ? CLOSED : { problem: errorMessage(error) }),
    );
    signal.addEventListener("abort", stop);
  });
}

const STATUS_LINE = /\nstatus (\d+)\n$/;
const CURL_NO_CONNECTION = 7;
const CURL_TIMEOUT = 28;
const WGET_HTTP_ERROR = 8;
const NO_CLIENT = 127;

/** Three quarters of etcd's metrics are never used, and need not cross the link. Lines that are no metrics, as errors, do. */
export const DROP_UNUSED = `sed -E -e ${shellWord(`/^(${USED_FAMILIES.join("|")})/b`)} -e '/^(# |[a-z]+_[a-z0-9_]+[{ ])/d'`;

/** BusyBox's wget, which has no --version, cannot be told not to follow redirects. */
function remoteScript(url: string, { keepsErrors }: FetchOptions): string {
  const seconds = METRICS_TIMEOUT_MS / 1000;
  return (
    `{ if command -v curl >/dev/null; then curl -q -${keepsErrors ? "" : "f"}sS -g --noproxy '*' -m ${seconds} --url ${shellWord(url)}; ` +
    `elif wget --version >/dev/null 2>&1; then no_proxy='*' http_proxy= https_proxy= wget -nv${keepsErrors ? " --content-on-error" : ""} -t 1 -T ${seconds} --max-redirect 0 -O - ${shellWord(url)}; ` +
    `else (exit ${NO_CLIENT}); fi; printf '\\nstatus %s\\n' "$?"; } 2>&1 | head -c ${MAX_REPLY_BYTES} | ${DROP_UNUSED}`
  );
}

/** Fetched on the host itself, where kubeadm's loopback port can be reached. */
export async function fetchThere(shell: SshShell, url: string, options: FetchOptions = {}): Promise<Reply> {
  try {
    const text = (await shell.run(remoteScript(url, options))).output.toString("latin1");
    const status = Number(STATUS_LINE.exec(text.slice(-20))?.[1]);
    if (status === 0 || (status === WGET_HTTP_ERROR && options.keepsErrors)) return { text };
    if (Number.isNaN(status)) return TOO_LARGE;
    if (status === NO_CLIENT) return { problem: "the host has neither curl nor GNU wget" };
    const complaint = text.replace(STATUS_LINE, "").trim().split("\n").at(-1)?.slice(0, 200) ?? "";
    if (status === CURL_TIMEOUT || /timed out/i.test(complaint)) return TIMED_OUT;
    const isRefused = complaint.startsWith(`curl: (${CURL_NO_CONNECTION})`) || /refused/i.test(complaint);
    return isRefused ? CLOSED : { problem: complaint };
  } catch (error) {
    if (error instanceof InputError) return { problem: "the ssh connection is down" };
    throw error;
  }
}
