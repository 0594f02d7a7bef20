// What the Worker finds in its `env` locally, over what wrangler.toml gives it.
import type { Json } from "miniflare";
import { operatorSettings } from "./operator-settings.ts";
import { connectionString, DIRECTORY_SCHEMA, schemaOfRegion } from "./postgres/schemas.ts";

const SANDBOX_IDLE_SECONDS = 5;

export interface Bindings {
  vars: Record<string, Json>;
  /** The bucket behind each binding. Its name says where its files are, so it can never change. */
  buckets: Record<string, string>;
}

export interface BindingSources {
  url: string;
  masterKey: string;
  previousKey?: string;
  regions: string[];
  postgres: { endpoint: string; secret: string };
  containers: { url: string; secret: string };
  operatorOnly: boolean;
}

export function localBindings({ url, masterKey, postgres, containers, ...sources }: BindingSources): Bindings {
  const regions = sources.regions.map((id) => {
    const suffix = id.toUpperCase().replaceAll("-", "_");
    return { id, bucket: `BUCKET_${suffix}`, database: `DATABASE_URL_${suffix}` };
  });
  const databases = regions.map(({ id, database }) => [
    database,
    connectionString(postgres.secret, schemaOfRegion(id)),
  ]);
  return {
    vars: {
      PUBLIC_URL: url,
      CONTENT_URL: url.replace(new URL(url).hostname, "content.localhost"),
      MASTER_KEY: masterKey,
      PREVIOUS_MASTER_KEYS: sources.previousKey ?? "",
      REGIONS: regions,
      DATABASE_ENDPOINT: postgres.endpoint,
      DIRECTORY_DATABASE_URL: connectionString(postgres.secret, DIRECTORY_SCHEMA),
      ...Object.fromEntries(databases),
      LOCAL_CONTAINERS: { url: containers.url, secret: containers.secret },
      OPERATOR_ONLY: sources.operatorOnly,
      SANDBOX_IDLE_SECONDS,
      ...operatorSettings(process.env),
    },
    buckets: Object.fromEntries(regions.map(({ id, bucket }) => [bucket, `foldwork-${id}`])),
  };
}
