import { describe, expect, test } from "vitest";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { redact } from "../../src/text/redact.ts";
import { run } from "../helpers/cli.ts";
import { slowRead, zapLine } from "../helpers/etcd-lines.ts";
import { logOf } from "../helpers/parse.ts";

const SECRET = "hunter2";
const CONTROLS = "\u001b]0;title\u0007\u001b[2J\u009b31m\r\u202e";
const write = (ms, request) => slowRead(ms, 2000, "", { prefix: "", request: `header:<ID:1 > ${request}` });

const LOG = logOf([
  zapLine(0, "Running: ", { args: ["etcd", `--discovery-password=${SECRET}`] }),
  zapLine(1, "starting an etcd server", { "etcd-version": `3.5.16${CONTROLS}`, name: `cp${CONTROLS}` }),
  zapLine(2, "ready to serve client requests"),
  slowRead(5000, 2500, `/registry/pods/a/MARK${CONTROLS}`, { error: `rpc ${CONTROLS} password=${SECRET}` }),
  write(5001, `authenticate:<name:root simple_token:${SECRET}>`),
  write(5002, `put:<key:"/k" value:"${SECRET}" >`),
  zapLine(6000, `failed ${CONTROLS}`, { error: `dial https://root:${SECRET}@cp1`, token: SECRET }, "fatal"),
]);

test.each(["report", "report --markdown", "report --json", "watch", "watch --json", "replay --speed max"])(
  "%s prints no control character and no secret",
  (args) => {
    const { status, stdout } = run(args.split(" "), { input: LOG });
    expect(status).toBe(0);
    expect(stdout).toContain("MARK");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).not.toContain(SECRET);
  },
);

test("nor does an error message", () => {
  const { stderr } = run(["report", `gone${CONTROLS}`]);
  expect(stderr).toMatch(/^etcdscope: [\w ]*gone\\x1b\P{Cc}*\n$/u);
});

describe("masking", () => {
  test.each([
    '{"msg":"deleted a simple token","token":"hunter2"}',
    '{"discovery-password":"hunter2","discovery-token":"hunter2"}',
    String.raw`{"msg":"applyEntryNormal","raftReq":"put:<key:\"a\" value:\"hunter2\" > "}`,
    '{"variable-name":"ETCD_ROOT_PASSWORD","variable-value":"hunter2"}',
    '{"args":["etcd","--discovery-password","hunter2"]}',
    "etcdctl --user root:hunter2 --password hunter2",
    "ETCD_ROOT_PASSWORD=hunter2",
    "https://root:hunter2@cp1:2379",
    "authenticate:<name:root simple_token:hunter2>",
    String.raw`request "put:<key:\"a\" value:\"hunter2\" >" took too long`,
    'ID:1 Method:"PUT" Path:"/a" Val:"hunter2"',
    "auth: authorized root, token is hunter2",
    "auth: invalid auth token: hunter2",
    "Authorization: Bearer hunter2",
    String.raw`{"error":"bad body {\"token\":\"hunter2\"}"}`,
  ])("%s", (text) =>
    expect(redact(text)).toBe(text.replace(/put:<key:\\"a\\" value:\\"hunter2\\" > |hunter2/g, "***")),
  );

  test("key names and sizes stay", () => {
    const text = slowRead(0, 200, "", { request: 'put:<key:"/registry/secrets/a/bootstrap-token-x" value_size:9 >' });
    expect(redact(text)).toBe(text);
  });
});

describe("Markdown", () => {
  test("log text makes no markup, link or mention, and ends no table cell", () => {
    const cell = "a|b *c* `d` <img> [e](https://example.com) @f #1";
    expect(renderMarkdown([{ type: "table", head: ["key"], rows: [[cell]] }]).split("\n")[2]).toBe(
      "| a\\|b \\*c\\* \\`d\\` \\<img\\> \\[e\\](https\\://example.com) &#64;f \\#1 |",
    );
  });

  test("log text cannot close its fence", () => {
    const lines = [{ place: "etcd.log:1", text: "x\n```" }];
    expect(renderMarkdown([{ type: "lines", title: "Evidence", lines }])).toBe(
      "**Evidence**\n\n````\netcd.log:1: x\\x0a```\n````\n",
    );
  });
});
