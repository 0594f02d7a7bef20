import { invariant, messageOf, refuse, unwrap } from "../../core/errors.ts";
import { exceedsBytes } from "../../core/json.ts";
import { BUNDLE_MAX_BYTES, MANIFEST_MAX_BYTES } from "../../core/limits.ts";
import type { Placement } from "../../core/placement.ts";
import { type BuildProblem, BuildResult, formatProblem } from "../../core/protocol/build.ts";
import { describeInstalledKinds } from "../../core/triggers/kinds.ts";
import type { Env } from "../env.ts";
import { callDaemon } from "../sandbox/call.ts";
import type { Build } from "./deployments.ts";
import { storeGraphs } from "./graphs.ts";

export function refuseBuild(problems: BuildProblem[]): never {
  refuse("build_failed", problems.map(formatProblem).join("\n"), { problems });
}

/** Builds a commit in a sandbox that holds no secret, and stores the bundle under its hash. */
export async function buildCommit(
  placement: Placement<Env>,
  sandbox: Pick<Fetcher, "fetch">,
  commitSha: string,
  draftOwner?: string,
): Promise<Build> {
  const call = (path: string, init?: RequestInit): Promise<Response> =>
    callDaemon(sandbox, path, init).catch((error) =>
      refuse("unavailable", `The build could not run, and the live deployment stays. ${messageOf(error)}`),
    );

  const kinds = describeInstalledKinds();
  const kindsPath = kinds.length > 0 ? `/${crypto.randomUUID()}` : "";
  if (kindsPath) await call(`/kinds${kindsPath}`, { method: "PUT", body: JSON.stringify(kinds) });
  const source = unwrap(await placement.repository().archive(commitSha, draftOwner));
  const result = BuildResult.parse(await (await call(`/builds${kindsPath}`, { method: "POST", body: source })).json());
  if (result.status === "failed") refuseBuild(result.problems);
  const { bundleHash, manifest } = result;
  invariant(!exceedsBytes(JSON.stringify(manifest), MANIFEST_MAX_BYTES), "the builder gave too large a manifest");

  const storing = storeGraphs(placement, result.graphs);
  const key = placement.key("bundles", bundleHash);
  const bundle = await call(`/builds/${bundleHash}`);
  invariant(Number(bundle.headers.get("content-length")) <= BUNDLE_MAX_BYTES, "the builder gave too large a bundle");
  // R2 takes one write a second to a key, and two commits can give the same bundle.
  if (await placement.bucket().head(key)) await bundle.body?.cancel();
  else await placement.bucket().put(key, bundle.body, { sha256: bundleHash });
  return { commitSha, bundleHash, manifest, graphsHash: await storing };
}
