/** Milliseconds after the start of a made-up log, as etcd writes a time. */
export const at = (ms) => new Date(Date.UTC(2025, 2, 4, 10) + ms).toISOString();

export const zapLine = (ms, msg, fields = {}, level = "info") =>
  JSON.stringify({ level, ts: at(ms), caller: "etcdserver/server.go:1", msg, ...fields });

/** The warning for a slow read holds these. `key` is given as protobuf text would quote it. */
export const slowReadFields = (tookMs, key, sizeBytes) => ({
  took: `${tookMs}ms`,
  "expected-duration": "100ms",
  prefix: "read-only range ",
  request: `key:"${key}" `,
  response: `range_response_count:1 size:${sizeBytes}`,
});

export const slowRead = (endMs, tookMs, key = "/registry/pods/demo/web-0", fields = {}) =>
  zapLine(endMs, "apply request took too long", { ...slowReadFields(tookMs, key, 2048), ...fields }, "warn");
