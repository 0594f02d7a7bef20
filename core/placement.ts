// The only place that turns a project into object stubs, a bucket and a database. Nothing else names a region.
import { type Database, openDatabase } from "./database.ts";
import { invariant, refuse } from "./errors.ts";
import { isDraftSlot, regionOfProject } from "./ids.ts";

export interface Region {
  id: string;
  locationHint?: DurableObjectLocationHint;
  jurisdiction?: DurableObjectJurisdiction;
  /** The name of its R2 binding. */
  bucket: string;
  /** The name of the secret that holds its connection string. */
  database: string;
}

interface Namespace {
  jurisdiction(jurisdiction: DurableObjectJurisdiction): Namespace;
  getByName(name: string, options?: DurableObjectNamespaceGetDurableObjectOptions): unknown;
}

export interface PlacementEnv {
  REGIONS: Region[];
  DIRECTORY_DATABASE_URL: string;
  /** Set by the local stack alone. */
  DATABASE_ENDPOINT?: string;
  ORGANIZATION: Namespace;
  PROJECT: Namespace;
  RUNS: Namespace;
  REPOSITORY: Namespace;
  SANDBOX: Namespace;
  SESSION: Namespace;
  CONNECTIONS: Namespace;
  ALERTS: Namespace;
  MODELS: Namespace;
  INBOX: Namespace;
}

export type SandboxKind = "workflow" | "build" | "git";

type Stub<Objects extends Namespace> = ReturnType<Objects["getByName"]>;

const databases = new Map<string, Database>();

function database(env: PlacementEnv, connectionString: string): Database {
  const opened = databases.get(connectionString) ?? openDatabase(connectionString, env.DATABASE_ENDPOINT);
  databases.set(connectionString, opened);
  return opened;
}

export function directoryOf(env: PlacementEnv): Database {
  return database(env, env.DIRECTORY_DATABASE_URL);
}

function stubIn<Objects extends Namespace>(region: Region, objects: Objects, name: string): Stub<Objects> {
  const { jurisdiction, locationHint } = region;
  const scoped = jurisdiction ? objects.jurisdiction(jurisdiction) : objects;
  return scoped.getByName(name, locationHint && { locationHint }) as Stub<Objects>;
}

export function organizationIn<Env extends PlacementEnv>(
  env: Env,
  region: Region,
  organizationId: string,
): Stub<Env["ORGANIZATION"]> {
  return stubIn<Env["ORGANIZATION"]>(region, env.ORGANIZATION, `${organizationId}/${region.id}`);
}

/** Like the directory it is in no region, since projects of every region must share one refresh token. */
export function connectionsOfOrganization<Env extends PlacementEnv>(
  env: Env,
  organizationId: string,
): Stub<Env["CONNECTIONS"]> {
  return env.CONNECTIONS.getByName(organizationId) as Stub<Env["CONNECTIONS"]>;
}

/** In no region, since one cap covers the spending of projects in all of them. */
export function modelsOfOrganization<Env extends PlacementEnv>(env: Env, organizationId: string): Stub<Env["MODELS"]> {
  return env.MODELS.getByName(organizationId) as Stub<Env["MODELS"]>;
}

/** In no region, since it names projects of all of them. */
export function inboxOfOrganization<Env extends PlacementEnv>(env: Env, organizationId: string): Stub<Env["INBOX"]> {
  return env.INBOX.getByName(organizationId) as Stub<Env["INBOX"]>;
}

/** For what is public, and the installation's own. Its keys are outside `projects/`. */
export function commonBucketOf(env: PlacementEnv): R2Bucket {
  return Reflect.get(env, String(env.REGIONS[0]?.bucket));
}

export function refuseUnknownProject(projectId: string): never {
  refuse("not_found", `There is no project "${projectId.slice(0, 100)}" that you have access to.`);
}

export function refuseUnknownSession(sessionId: string): never {
  refuse("not_found", `There is no session "${sessionId.slice(0, 100)}" that you have access to.`);
}

/** The name of each of a project's objects starts with the project's id, and so it knows where it belongs. */
export function projectOfObject(id: DurableObjectId): string {
  const [projectId] = id.name?.split("/") ?? [];
  invariant(projectId, "an object was not addressed by its name");
  return projectId;
}

/** Of a shard's object, or of a draft's sandbox. */
export function indexOfObject(id: DurableObjectId): number {
  return Number(id.name?.split("/").at(-1));
}

/** `name` is that of a shard's object. */
export function shardNamed<Env extends PlacementEnv>(env: Env, name: string): Stub<Env["RUNS"]> {
  const [projectId = "", index] = name.split("/");
  return new Placement(env, projectId).shard(Number(index));
}

export class Placement<Env extends PlacementEnv> {
  readonly projectId: string;
  readonly region: Region;
  readonly #env: Env;

  constructor(env: Env, projectId: string) {
    const regionId = regionOfProject(projectId);
    this.region = env.REGIONS.find(({ id }) => id === regionId) ?? refuseUnknownProject(projectId);
    this.projectId = projectId;
    this.#env = env;
  }

  /** In this project's region. */
  organization(organizationId: string): Stub<Env["ORGANIZATION"]> {
    return organizationIn(this.#env, this.region, organizationId);
  }

  project(): Stub<Env["PROJECT"]> {
    return this.#stub<Env["PROJECT"]>(this.#env.PROJECT, this.projectId);
  }

  shard(index: number): Stub<Env["RUNS"]> {
    return this.#stub<Env["RUNS"]>(this.#env.RUNS, `${this.projectId}/${index}`);
  }

  repository(): Stub<Env["REPOSITORY"]> {
    return this.#stub<Env["REPOSITORY"]>(this.#env.REPOSITORY, this.projectId);
  }

  session(sessionId: string): Stub<Env["SESSION"]> {
    if (!/^ses_[0-9a-f]{24}$/.test(sessionId)) refuseUnknownSession(sessionId);
    return this.#stub<Env["SESSION"]>(this.#env.SESSION, `${this.projectId}/${sessionId}`);
  }

  connections(): Stub<Env["CONNECTIONS"]> {
    return this.#stub<Env["CONNECTIONS"]>(this.#env.CONNECTIONS, this.projectId);
  }

  alerts(): Stub<Env["ALERTS"]> {
    return this.#stub<Env["ALERTS"]>(this.#env.ALERTS, this.projectId);
  }

  sandbox(kind: SandboxKind): Stub<Env["SANDBOX"]> {
    return this.#stub<Env["SANDBOX"]>(this.#env.SANDBOX, `${this.projectId}/${kind}`);
  }

  /** Where a shard's runs are executed. A draft is built there too, since building runs its code. */
  sandboxOfShard(index: number): Stub<Env["SANDBOX"]> {
    if (!isDraftSlot(index)) return this.sandbox("workflow");
    return this.#stub<Env["SANDBOX"]>(this.#env.SANDBOX, `${this.projectId}/draft/${index}`);
  }

  sandboxOfSession(sessionId: string): Stub<Env["SANDBOX"]> {
    return this.#stub<Env["SANDBOX"]>(this.#env.SANDBOX, `${this.projectId}/agent/${sessionId}`);
  }

  /** Shared by the region's projects: every key comes from `key`. */
  bucket(): R2Bucket {
    return this.#binding(this.region.bucket);
  }

  key(area: "git" | "bundles" | "values" | "documents" | "sessions", name: string): string {
    return `projects/${this.projectId}/${area}/${name}`;
  }

  database(): Database {
    return database(this.#env, this.#binding(this.region.database));
  }

  #binding<Value>(name: string): Value {
    const value: unknown = Reflect.get(this.#env, name);
    invariant(value, `region ${this.region.id} needs the binding ${name}`);
    return value as Value;
  }

  #stub<Objects extends Namespace>(objects: Objects, name: string): Stub<Objects> {
    return stubIn(this.region, objects, name);
  }
}
