/** A fault in what the user gave. Its message is one line that names the cause and the fix. */
export class InputError extends Error {}

export class PermissionError extends InputError {}

/** The ssh connection is gone, or its host is down. Reading resumes where it stopped once it is back. */
export class DisconnectedError extends InputError {
  /** `silentMs`: how long the host had been silent when it was given up. */
  constructor(
    message: string,
    readonly silentMs = 0,
  ) {
    super(message);
  }
}

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
