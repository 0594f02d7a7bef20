import { BUNDLE_HOST, type BundleHost } from "../../core/bundle.ts";

/** Absent while a build evaluates the bundle, and in users' tests. */
export function findHost(): BundleHost | undefined {
  return (globalThis as { [BUNDLE_HOST]?: BundleHost })[BUNDLE_HOST];
}
