import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { groupBy } from "es-toolkit";
import { slug } from "github-slugger";
import { expect, test } from "vitest";
import { buildProgram } from "../src/cli/program.ts";
import { CAUSES } from "../src/diagnose/causes/index.ts";
import { FAILURE_REASONS } from "../src/diagnose/remedies/failure-reasons.ts";
import { findRow, ROWS } from "../src/parse/messages/index.ts";
import { listInWords } from "../src/text/format.ts";
import { KEYMAP } from "../src/ui/keymap.ts";
import { run } from "./helpers/cli.ts";
import { fixture, ROOT } from "./helpers/files.ts";

const page = (path) => readFileSync(join(ROOT, path), "utf8");
const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  "fixtures/README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const causes = page("docs/causes.md");

/** The section of the page on causes that each signal leads to, where its name is not the cause's. */
const CAUSE_OF_SIGNAL = {
  "peer-tls": "tls",
  "peer-campaign": "partition",
  "fd-limit": "resource-limit",
  "wrong-password": "auth",
  "token-rejected": "auth",
  ...Object.fromEntries(
    ["id-mismatch", "unlisted-address", "unknown-peer", "removed-peer", "learner-not-ready", "change-refused"].map(
      (id) => [id, "membership"],
    ),
  ),
};
const causeOf = ({ signal, isFatal }) => (isFatal ? "start-failure" : (CAUSE_OF_SIGNAL[signal] ?? signal));

test("the page on causes has a section for each cause, and a line for each reason of a failure", () => {
  const sections = [...causes.matchAll(/^### (\S+)$/gm)].map(([, id]) => id);
  expect(sections.toSorted()).toEqual(CAUSES.map(({ id }) => id).toSorted());
  expect(ROWS.map(causeOf).filter((id) => id && !sections.includes(id))).toEqual([]);
  expect(FAILURE_REASONS.filter((reason) => !causes.includes(`\n- **${reason}**`))).toEqual([]);
});

test("each message that the page quotes is in the catalogue, and leads to that cause", () => {
  const quoted = causes.split(/^### /m).flatMap((section) => {
    const list = /^In the log: ([\s\S]*?)\n\n/m.exec(section)?.[1].replaceAll("\n", " ") ?? "";
    return [...list.matchAll(/`([^`]+)`/g)].map(([, message]) => [section.split("\n")[0], message]);
  });
  expect(quoted.length).toBeGreaterThan(CAUSES.length);
  for (const [cause, message] of quoted) {
    const rows = [
      findRow(message, message)?.[0] ?? [],
      ROWS.filter((row) => row.messages?.includes(message) || row.patterns?.some((pattern) => pattern.test(message))),
    ].flat();
    expect(
      rows.some((row) => !row.signal || causeOf(row) === cause),
      message,
    ).toBe(true);
  }
});

test("a cause is the root only of causes that exist", () => {
  const ids = CAUSES.map(({ id }) => id);
  expect(CAUSES.flatMap(({ rootOf = [] }) => rootOf).filter((id) => !ids.includes(id))).toEqual([]);
});

test("the page of messages is the catalogue", async () => {
  const byMeaning = groupBy(ROWS, (row) => `${row.meaning} ${row.isRoutine} ${causeOf(row)}`);
  const entries = Object.values(byMeaning).map((rows) => {
    const [row] = rows;
    const examples = rows.flatMap((each) => each.examples ?? []).map((example) => example.msg ?? example);
    const messages = new Set(
      [...rows.flatMap((each) => each.messages ?? []), ...examples].map((text) =>
        text
          .replace(/ ?\bx\b ?(?=\W|$)| x /g, " … ")
          .replace(/ +/g, " ")
          .trim()
          .slice(0, 110),
      ),
    );
    const cause = causeOf(row);
    const note = row.isRoutine ? " It is routine." : cause ? `\n  See [${cause}](causes.md#${cause}).` : "";
    return `- ${row.meaning}${note.length + row.meaning.length > 116 ? note.replace(" It", "\n  It") : note}\n${[...messages].map((message) => `  - \`${message.replaceAll("`", "'")}\``).join("\n")}`;
  });
  const opening = `# Messages

Search this page for the start of a line from your log. Each meaning stands above its messages. A message that holds
values is shown by an example, or with … in their place. Where its error decides what it means, it is listed twice.

The page is made from the rows in \`src/parse/messages/\`, by \`npx vitest run test/docs -u\`.
`;
  await expect(`${opening}\n${entries.join("\n")}\n`).toMatchFileSnapshot("../docs/messages.md");
});

test("the reference has the program's own options and keys", async () => {
  const options = buildProgram(async () => {}).commands.flatMap((command) =>
    command.options.map(({ flags, description }) => ({
      command: `\`${command.name()}\``,
      entry: `- \`${flags.replace(/[<>]/g, "")}\`: ${description}.`,
    })),
  );
  const shared = Object.entries(groupBy(options, ({ entry }) => entry));
  const groups = groupBy(shared, ([, uses]) => listInWords(uses.map(({ command }) => command)));
  const generated = {
    options: Object.entries(groups)
      .map(([commands, entries]) => `For ${commands}:\n\n${entries.map(([entry]) => entry).join("\n")}`)
      .join("\n\n"),
    keys: KEYMAP.map(({ label, help }) => `- \`${label}\`: ${help}`).join("\n"),
  };
  const filled = page("docs/reference.md").replace(
    /<!-- (options|keys) -->.*?<!-- end -->/gs,
    (_, name) => `<!-- ${name} -->\n\n${generated[name]}\n\n<!-- end -->`,
  );
  expect(filled).toContain(generated.options);
  expect(filled).toContain(generated.keys);
  await expect(filled).toMatchFileSnapshot("../docs/reference.md");
});

test("the walk-through quotes the report that its command prints", () => {
  const [, quoted] = /```text\n(.*?)```/s.exec(page("docs/walk-through.md"));
  expect(run(["report", fixture("recordings/demo.rec.gz")]).stdout).toContain(quoted);
});

function anchorsOf(path) {
  const headings = page(path)
    .replace(/```.*?```/gs, "")
    .matchAll(/^#+ (.*)/gm);
  return [...headings].map(([, heading]) => slug(heading));
}

test.for(PAGES)("%s has no table wider than a screen, and no link to a missing file or heading", (path) => {
  const text = page(path);
  expect(text.split("\n").filter((line) => line.startsWith("|") && line.length > 120)).toEqual([]);
  for (const [, file, anchor] of text.matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
    const anchors = anchorsOf(file ? join(dirname(path), file) : path);
    if (anchor) expect(anchors, `${file}#${anchor}`).toContain(anchor);
  }
});

test("every page that the program names exists", () => {
  const named = readdirSync(join(ROOT, "src"), { recursive: true })
    .filter((path) => /\.tsx?$/.test(path))
    .flatMap((path) => page(`src/${path}`).match(/docs\/[\w-]+\.md/g) ?? []);
  expect(PAGES).toEqual(expect.arrayContaining(named));
});
