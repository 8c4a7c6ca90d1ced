/** 3.5.21 is `{ minor: 5, patch: 21 }`. Every etcd that etcdscope reads has the major version 3. */
export interface Version {
  readonly minor: number;
  readonly patch: number;
}

export function parseVersion(text: string | null | undefined): Version | null {
  const [, minor, patch = "0"] = /^v?3\.(\d+)(?:\.(\d+))?/.exec(text ?? "") ?? [];
  return minor ? { minor: Number(minor), patch: Number(patch) } : null;
}

/** A version that was not logged is taken to be recent. */
export function isBefore(version: Version | null, minor: number, patch = 0): boolean {
  return version !== null && (version.minor < minor || (version.minor === minor && version.patch < patch));
}
