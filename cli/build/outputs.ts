// What the build leaves for the local stack, from the package's root.

export const WORKER_BUNDLE = "dist/worker/index.js";
/** Miniflare's options for wrangler.toml, saved so that a start never loads wrangler. */
export const WORKER_OPTIONS = "dist/worker/options.json";
export const EMPTY_CLUSTER = "dist/postgres/empty-cluster.tar.gz";
/** wrangler.toml names it too. */
export const WEB_FOLDER = "dist/web";
