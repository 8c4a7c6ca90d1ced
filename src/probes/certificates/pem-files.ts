import { readFile, stat } from "node:fs/promises";
import { within } from "../../sources/deadline.ts";
import type { SshShell } from "../../sources/ssh/shell.ts";
import { shellWord } from "../../text/safe.ts";

/** The certificates in a file, as PEM blocks. Null if it is not a small, regular file that can be read. */
export type PemReader = (path: string) => Promise<string[] | null>;

/** The bundle of every public CA is about 220 kB. */
const MAX_BYTES = 1_000_000;
const TIMEOUT_MS = 1000;
const BLOCK = /-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g;

const blocksIn = (text: string): string[] => text.match(BLOCK) ?? [];

/** `root` is for a saved copy of a host's tree. */
export function localPemReader(root = ""): PemReader {
  // A read that hangs holds one of Node's four threads, so no other is begun meanwhile.
  let isReading = false;
  const read = async (path: string): Promise<string[] | null> => {
    isReading = true;
    try {
      const found = await stat(root + path);
      return found.isFile() && found.size <= MAX_BYTES ? blocksIn(await readFile(root + path, "latin1")) : null;
    } catch {
      return null;
    } finally {
      isReading = false;
    }
  };
  return async (path) => (isReading ? null : within(TIMEOUT_MS, read(path), null));
}

/** Only the certificates leave the host, whatever else the file holds. */
export function remotePemReader(shell: SshShell): PemReader {
  return async (path) => {
    const word = shellWord(path);
    const { output } = await shell.run(
      `if [ -f ${word} ] && [ -r ${word} ]; then echo read; head -c ${MAX_BYTES} ${word} | sed -n '/-BEGIN CERTIFICATE-/,/-END CERTIFICATE-/p'; fi`,
    );
    const text = output.toString("latin1");
    return text.startsWith("read\n") ? blocksIn(text) : null;
  };
}
