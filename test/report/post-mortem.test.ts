import { sumBy } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { exitSummary } from "../../src/report/exit-summary.ts";
import { renderHtml } from "../../src/report/html/index.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { reportBlocks } from "../../src/report/sections/index.ts";
import { renderText } from "../../src/report/text.ts";
import { reduce } from "../../src/store/reducer.ts";
import { figuresOf } from "../../src/store/selectors/members.ts";
import { withoutProtobuf } from "../../src/text/digest.ts";
import { DAY_MS } from "../../src/text/format.ts";
import { stateAfter, stateOfFixture } from "../diagnose/diagnosing.ts";
import { run } from "../helpers/cli.ts";
import { fixture } from "../helpers/files.ts";
import { line, quiet, running, slowFsync, slowRead, warning } from "../helpers/lines.ts";

const blocksOf = (state) => reportBlocks(state, diagnose(state), { ms: 10_000, isAssumed: true }, []);
const textOf = (state) => renderText(blocksOf(state), { width: 110, color: false });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test("a post-mortem tells its parts in order, its summary once, and no protobuf", async () => {
  const state = await stateOfFixture("faults/k8s-disk-severe");
  const headings = blocksOf(state).flatMap(({ type, text }) => (type === "heading" ? text : []));
  expect(headings.slice(0, 6)).toEqual([
    expect.stringMatching(/^WARNING: slow disk on cp1/),
    "Impact",
    "Cause",
    "Timeline",
    "Before and during",
    "Actions",
  ]);
  expect(headings.at(-1)).toBe("Evidence");
  const text = textOf(state);
  expect(text.match(/stalled for 14\.9s/g)).toHaveLength(1);
  expect(text).toMatch(/slow requests +0 +44\n/);
  expect(text).not.toMatch(/range_begin|compare:</);
});

test("the timeline has each member's part, under its name", async () => {
  const text = textOf(await stateOfFixture("faults/leader-kill"));
  expect(text).toMatch(/m2 +peer m1 is gone[\s\S]*became leader[\s\S]*m1 +process started/);
});

test("the timeline folds repeats without hiding the worst, or a later term", async () => {
  expect(textOf(await stateOfFixture("faults/k8s-disk-severe"))).toMatch(/fsync took .*10 times until .*up to 1\.40s/);
  expect(textOf(await stateOfFixture("startup/kill-loop"))).toMatch(/leader at term 2\n[\s\S]*leader at term 3\n/);
});

test("an outage that is not over is marked to the end of the log, and has no after", async () => {
  const text = textOf(await stateOfFixture("failures/wiped-member"));
  expect(text).toMatch(/^(?=.{78}$) +\^+$/m);
  expect(text).toMatch(/figure +before \S+ +during \S+\n/);
});

test("a request is retold even where its line was cut inside the protobuf", () => {
  const request =
    'failed to apply "header:<ID:7 > txn:<compare:<key:"/registry/pods/a" > success:<request_put:<key:"/re';
  expect(withoutProtobuf(`${request}…`)).toBe('failed to apply "txn /registry/pods/a…');
  expect(withoutProtobuf(`${request}" > > >", err is no space`)).toBe(
    'failed to apply "txn /registry/pods/a", err is no space',
  );
});

test.for([
  ['request=key:"/a"  response=range_response_count:1 size:500', "request=get /a response=1 key, 500B"],
  ['"key:\\"/a/\\" range_end:\\"/a0\\" limit:500 " with', '"list /a/ (limit 500)" with'],
  ['key:"/a/" range_end:"/a0" count_only:true ', "list /a/ (count only)"],
])("a read is retold: %s", ([logged, retold]) => {
  expect(withoutProtobuf(logged)).toBe(retold);
});

test("an impact that was not counted is not called nothing", async () => {
  const text = textOf(await stateOfFixture("failures/value-corrupted"));
  expect(text).toMatch(/Impact\n-+\n +- No slow request is put down to it\. Requests that were refused/);
  expect(text).not.toContain(":<");
});

test.for(["faults/quorum-lost", "faults/leader-kill", "faults/partition-leader"])(
  "in %s, no request is counted both during and after",
  async (path) => {
    const state = await stateOfFixture(path);
    const counts = /slow requests +(\d+) +(\d+) +(\d+|no data)/.exec(textOf(state)).slice(1);
    const all = sumBy(diagnose(state).members, (member) => figuresOf(member).slowRequests.count);
    expect(sumBy(counts, (count) => Number(count) || 0)).toBeLessThanOrEqual(all);
  },
);

describe("what stays on the terminal after q", () => {
  const summaryOf = (state) => exitSummary(state, diagnose(state), { width: 110, color: false });

  test("says that an outage is over, and gives no steps for it", async () => {
    const text = summaryOf(await stateOfFixture("faults/quorum-lost"));
    expect(text).toMatch(/^CRITICAL: no quorum, earlier\n[\s\S]*It is over\.\n +At the end/);
    expect(text).not.toContain("Bring a majority");
  });

  test("gives the steps for one that is going on", async () => {
    const text = summaryOf(await stateOfFixture("faults/quorum-lost-ongoing"));
    expect(text).toMatch(/^CRITICAL: no quorum\n[\s\S]*not over[\s\S]*1\. Look for the OOM killer/);
  });

  test.for(["faults/k8s-disk-severe", "failures/wrong-password"])(
    "does not say that %s is over because the copy of its log is old, nor does the export",
    async (path) => {
      const state = await stateOfFixture(path);
      reduce(state, { type: "tick", atMs: diagnose(state).nowMs + DAY_MS });
      for (const text of [summaryOf(state), textOf(state)]) {
        expect(text).toMatch(/so it may not be\s+over\./);
        expect(text).not.toMatch(/is over|earlier|No trouble/);
      }
    },
  );

  test("is no all-clear for an etcd that is still starting", () => {
    expect(summaryOf(stateAfter(line({ msg: "starting an etcd server", name: "cp1" })))).toContain("still starting");
  });
});

test("the sparkline puts a stall where it was, and leaves the rest quiet", () => {
  const text = textOf(stateAfter(running(), slowRead({ second: 50, tookMs: 9000 }), quiet(100)));
  expect(text).toMatch(/^ {2}·{31}█{8}·{37}\n {33}\^{8}\n/m);
});

describe("a calm log", () => {
  const blips = times(12, (index) => [
    slowRead({ second: 100 * index + 50, tookMs: 150 }),
    slowRead({ second: 100 * index + 51, tookMs: 196 }),
  ]);

  test.for(["faults/healthy-3node", "faults/leader-graceful-restart", "faults/membership", "failures/v36-healthy"])(
    "%s takes at most 25 lines",
    async (path) => {
      const lines = textOf(await stateOfFixture(path))
        .trimEnd()
        .split("\n");
      expect(lines[0]).toMatch(/no harm done/i);
      expect(lines.length).toBeLessThanOrEqual(25);
    },
  );

  test("with blips is not headed by their cause", () => {
    expect(textOf(stateAfter(running(), blips, quiet(9000)))).toMatch(/^NO HARM DONE/);
  });

  test("does not cut off the end of its only blip", () => {
    expect(textOf(stateAfter(running(), blips, quiet(9000)))).toMatch(/worst of 12\s+occurrences\)\./);
  });

  test("is not one whose etcd is still stopped", () => {
    expect(textOf(stateAfter(running(), line({ second: 9, msg: "received signal; shutting down" })))).toMatch(
      /^INFO: terminated.*ongoing/,
    );
  });

  test("is not one whose metrics show no leader", () => {
    const state = stateAfter(running(), quiet(5));
    const diagnosis = diagnose(state);
    const status = { ...diagnosis.status, state: "degraded", summary: "The metrics of cp1 show no leader." };
    const blocks = reportBlocks(state, { ...diagnosis, status }, { ms: 10_000, isAssumed: true }, []);
    expect(renderText(blocks, { width: 110, color: false })).toMatch(/^DEGRADED at the end.*\n=+\n +The metrics/);
  });

  test("with an unexplained error does not say that no harm was done", () => {
    const text = textOf(stateAfter(running(), line({ second: 9, level: "error", msg: "ledger is sealed" })));
    expect(text).toMatch(/^UNCLEAR: [\s\S]*"ledger is sealed"/);
  });
});

test("a destructive step is marked in every format", async () => {
  const blocks = blocksOf(await stateOfFixture("failures/wiped-member"));
  expect(renderText(blocks, { width: 110, color: false })).toMatch(/DESTRUCTIVE: On m\d, remove/);
  expect(renderMarkdown(blocks)).toMatch(/\*\*DESTRUCTIVE:\*\* On m\d, remove/);
  expect(renderHtml(blocks)).toMatch(/<strong>DESTRUCTIVE: <\/strong>On m\d, remove/);
});

describe("HTML", () => {
  const OWN_TAGS =
    "html head meta title style body h1 h2 h3 p dl dt dd ul ol li strong pre span i div table tr th td figure figcaption svg path details summary".split(
      " ",
    );

  test("log text stays text, and the page loads nothing", () => {
    const evil = `"'><script src=//x>a</script><img onerror=b>&lt;`;
    const page = renderHtml(
      blocksOf(
        stateAfter(
          line({ msg: "starting an etcd server", name: evil, "data-dir": evil, "etcd-version": evil }),
          running(),
          slowFsync({ second: 20, tookMs: 3000 }),
          slowRead({ second: 21, tookMs: 4000, key: "/<img onerror=b>", error: evil }),
          warning({ second: 30, msg: evil }),
        ),
      ),
    );
    expect(page).toContain("&lt;script src=//x&gt;a&lt;/script&gt;&lt;img onerror=b&gt;&amp;lt;");
    const tags = [...page.matchAll(/<([a-z\d]+)((?: [\w-]+="[^"<>]*")*)(.)/gi)];
    expect(tags.filter(([, name, , next]) => !OWN_TAGS.includes(name) || !">/".includes(next))).toEqual([]);
    expect(tags.map(([, , attributes]) => attributes.replace(/"[^"]*"/g, "")).join()).not.toMatch(
      / (?:src|href|on\w+)=/,
    );
    expect(page).not.toMatch(/url\(|@import/);
  });

  test("it shades the incident, and shows who led", async () => {
    const page = renderHtml(blocksOf(await stateOfFixture("faults/leader-kill")));
    expect(page).toMatch(/class="band warning"[^>]*title="member down on m1"/);
    expect(new Set(page.match(/(?<=class="band leader"[^>]*title=")m\d/g)).size).toBe(2);
  });

  test("members share one scale for each measured figure", () => {
    const page = run(["report", "--html", fixture("recordings/version-1.rec.gz")]).stdout;
    const fsync = /aria-label="WAL fsync p99">(.*?)<\/svg>/.exec(page)[1];
    const heights = [...fsync.matchAll(/ d="([^"]+)"/g)].map(
      ([, path]) => 100 - Math.min(...path.match(/(?<=,)[\d.]+/g)),
    );
    expect(heights.map(Math.round)).toEqual([91, 0, 0]);
  });

  test("a long, troubled log stays under 1 MB", () => {
    const trouble = times(6000, (index) => [
      slowRead({ second: 60 * index, tookMs: 1500 + index, key: `/registry/pods/${"k".repeat(900)}${index}` }),
      line({
        second: 60 * index + 1,
        level: "error",
        msg: `odd ${index.toString(26).replace(/\d/g, "z")} ${"x".repeat(300)}`,
      }),
    ]);
    expect(renderHtml(blocksOf(stateAfter(running(), trouble))).length).toBeLessThan(1e6);
  });
});
