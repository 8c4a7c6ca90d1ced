import { errorMessage, InputError, PermissionError } from "../sources/errors.ts";
import { redact } from "../text/redact.ts";
import { printable, shellWord } from "../text/safe.ts";

/** This command again, by full paths: sudo's PATH often lacks node. */
function ownCommand(): string {
  const [, script = "", ...args] = process.argv;
  const isStandalone = "bun" in process.versions && script.includes("$bunfs");
  return [process.execPath, ...(isStandalone ? [] : [script]), ...args].map(shellWord).join(" ");
}

function permissionFix(): string {
  if (!process.argv.some((arg) => arg === "--ssh" || arg.startsWith("--ssh="))) return `run: sudo ${ownCommand()}`;
  return process.argv.includes("--sudo") ? "even sudo may not read it there" : `add --sudo: ${ownCommand()} --sudo`;
}

/** One line that names the cause and the fix. */
export function explainError(error: unknown): string {
  if (error instanceof PermissionError) return printable(redact(`${error.message}; ${permissionFix()}`));
  return printable(
    redact(
      error instanceof InputError
        ? error.message
        : `internal error: ${errorMessage(error)}; set ETCDSCOPE_DEBUG=1 for the stack`,
    ),
  );
}
