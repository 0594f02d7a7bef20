// One Postgres stands in for the directory and for every region's database. Each is a schema in it.

export const DIRECTORY_SCHEMA = "foldwork_directory";

export function schemaOfRegion(regionId: string): string {
  return `foldwork_region_${regionId.replaceAll("-", "_")}`;
}

/** The driver sends this to the bridge with each request. Its host is never dialled. */
export function connectionString(secret: string, schema: string): string {
  return `postgres://foldwork:${secret}@localhost/${schema}`;
}
