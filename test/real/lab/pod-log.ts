import { appendFileSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";

/** A static pod's log, written as kubelet and containerd write it. */
export function podLog(podLogs, node) {
  const folder = join(podLogs, `kube-system_etcd-${node}_0123456789abcdef0123456789abcdef`, "etcd");
  let [restarts, rotations] = [0, 0];
  const path = () => join(folder, `${restarts}.log`);
  return {
    folder,
    path,
    write(line) {
      mkdirSync(folder, { recursive: true });
      appendFileSync(path(), `${new Date().toISOString().replace("Z", "000000Z")} stderr F ${line}\n`);
    },
    restart: () => restarts++,
    /** Returns the old file's new path. */
    rotate() {
      const rotated = `${path()}.20260101-${String(++rotations).padStart(6, "0")}`;
      renameSync(path(), rotated);
      appendFileSync(path(), "");
      return rotated;
    },
  };
}
