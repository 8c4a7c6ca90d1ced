import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";

/** Ink imports its developer tools, and with them a WebSocket client, whether or not they are used. */
const withoutInkDevtools: Plugin = {
  name: "without-ink-devtools",
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]ink[\\/]build[\\/]devtools\.js$/ }, () => ({ contents: "" }));
  },
};

/** Bundles a program for Node, the way that the product is bundled. */
export async function bundle(options: BuildOptions): Promise<Metafile> {
  const result = await build({
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20.19",
    minifySyntax: true,
    minifyWhitespace: true,
    legalComments: "none",
    loader: { ".gz": "base64" },
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
    },
    plugins: [withoutInkDevtools],
    logLevel: "warning",
    ...options,
    // React's development build keeps a record of every render.
    define: { "process.env.NODE_ENV": '"production"', "process.env.DEV": '"false"', ...options.define },
    metafile: true,
  });
  return result.metafile;
}
