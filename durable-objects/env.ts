import type { PlacementEnv } from "../core/placement.ts";
import type { SealingEnv } from "../core/sealing.ts";
import type { Alerts } from "./alerts/alerts.ts";
import type { Connections } from "./connections/connections.ts";
import type { Inbox } from "./inbox/inbox.ts";
import type { Models } from "./models/models.ts";
import type { Organization } from "./organization/organization.ts";
import type { Project } from "./project/project.ts";
import type { Repository } from "./repository/repository.ts";
import type { Runs } from "./runs/runs.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import type { Session } from "./session/session.ts";

export interface Env extends PlacementEnv, SealingEnv {
  ORGANIZATION: DurableObjectNamespace<Organization>;
  PROJECT: DurableObjectNamespace<Project>;
  RUNS: DurableObjectNamespace<Runs>;
  REPOSITORY: DurableObjectNamespace<Repository>;
  SANDBOX: DurableObjectNamespace<Sandbox>;
  MODELS: DurableObjectNamespace<Models>;
  SESSION: DurableObjectNamespace<Session>;
  CONNECTIONS: DurableObjectNamespace<Connections>;
  ALERTS: DurableObjectNamespace<Alerts>;
  INBOX: DurableObjectNamespace<Inbox>;
  /** The console's files. */
  ASSETS: Fetcher;
  /** The origin in every URL that we hand out. A request's own Host is the client's to choose. */
  PUBLIC_URL: string;
  /** The origin of what users publish. It must be of another domain than PUBLIC_URL, since cookies ignore ports. */
  CONTENT_URL: string;
  /** "open" lets anyone sign up, and gives them an organization. Otherwise it takes an invitation. */
  SIGN_UP?: string;
  /** How long a sign-in provider's word for a person lasts before it is asked again. */
  PROVIDER_RECHECK_SECONDS: number;
  /** A header that the network in front of the Worker sets and no client can. Empty where there is none. */
  CLIENT_ADDRESS_HEADER?: string;
  /** Where mail is posted to, with MAIL_TOKEN as the bearer token. */
  MAIL_URL?: string;
  MAIL_TOKEN?: string;
  MAIL_FROM?: string;
  /** Set by the local stack: with no MAIL_URL, mail is shown in its terminal. */
  PRINT_MAIL?: boolean;
  /** In place of the official MCP registry. */
  MCP_REGISTRY_URL?: string;
  /** Where the catalog of prices is fetched from each day, or "off". */
  PRICES_URL: string;
  /** How long a sandbox with nothing to do stays up. */
  SANDBOX_IDLE_SECONDS: number;
  /** Set by the local stack, where `ctx.container` is undefined. */
  LOCAL_CONTAINERS?: { url: string; secret: string };
  /** Set by a local stack that cannot confine user code. Only the operator's organization is then served. */
  OPERATOR_ONLY?: boolean;
}
