// Git's smart HTTP. The Repository object speaks the protocol; this checks the caller and carries the bytes.
import { gunzipSync } from "node:zlib";
import { ERROR_STATUS, type ErrorBody, refuse, unwrap } from "../../core/errors.ts";
import { formatBytes, MIB } from "../../core/limits.ts";
import { inBand, packetLine } from "../../durable-objects/repository/format/packet-line.ts";
import { type Service, VERSION_2_ADVERTISEMENT } from "../../durable-objects/repository/remote/advertisement.ts";
import { authenticate } from "../access/authenticate.ts";
import { admit } from "../access/authorize.ts";
import { pusherOf } from "../files/callers.ts";
import type { RequestBody } from "../http/body.ts";
import { type App, errorBodyOf, type RequestContext, route } from "../http/route.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { reportOfPush } from "./push.ts";

/** A larger request for a fetch is refused, also where it only inflates to that. */
const FETCH_REQUEST_MAX_BYTES = 8 * MIB;

const NEEDS = { "git-upload-pack": "program:read", "git-receive-pack": "program:write" } as const;

/** Git sends a token as the password. No cookie counts here. */
function asBearer(request: Request): Request {
  const given = request.headers.get("authorization") ?? "";
  const basic = /^Basic +(\S+)$/i.exec(given)?.[1];
  const token = basic
    ? /^[^:]*:([!-~]+)$/.exec(Buffer.from(basic, "base64").toString())?.[1]
    : /^Bearer +(\S+)$/i.exec(given)?.[1];
  if (!token) refuse("unauthenticated", "Give any user name, and a token as the password.");
  return new Request(request.url, { headers: { authorization: `Bearer ${token}` } });
}

/** A repository as one caller may use it. */
export interface GitAccess {
  advertise(service: Service): Promise<string>;
  uploadPack(request: Uint8Array, version: 0 | 2): Promise<BodyInit>;
  /** Gives the report. */
  receivePack(body: ReadableStream<Uint8Array>): Promise<BodyInit>;
}

type Admit = (context: RequestContext, service: Service) => Promise<GitAccess>;

async function admitToProject({ req, env, executionCtx }: RequestContext, service: Service): Promise<GitAccess> {
  const credential = await authenticate(env, asBearer(req.raw));
  const projectId = String(req.param("repository")).replace(/\.git$/, "");
  const project = await ProjectHandle.open(env, projectId);
  const principal = admit(NEEDS[service], await credential(project), projectId);
  return {
    advertise: async () => unwrap(await project.repository().advertise(service)),
    uploadPack: async (request, version) => unwrap(await project.repository().uploadPack(request, version)),
    receivePack: async (body) => {
      const push = unwrap(await project.repository().receivePack(body, pusherOf(principal)));
      return reportOfPush(push, { env, project, principal }, (work) => executionCtx.waitUntil(work));
    },
  };
}

export const versionOf = ({ req }: RequestContext): 0 | 2 =>
  req.header("git-protocol")?.split(":").includes("version=2") ? 2 : 0;

export function gitResponse(body: BodyInit, type: string): Response {
  const headers = {
    "content-type": `application/x-${type}`,
    "cache-control": "no-store",
    "content-encoding": "identity",
  };
  return new Response(body, { headers });
}

/** Git shows the text of a refusal only if it is plain text. */
export function plainRefusal({ code, message }: ErrorBody): Response {
  const headers = new Headers({ "content-type": "text/plain; charset=utf-8" });
  if (code === "unauthenticated") headers.set("www-authenticate", 'Basic realm="Foldwork"');
  return new Response(`${message}\n`, { status: ERROR_STATUS[code], headers });
}

async function advertise(admitted: Admit, context: RequestContext): Promise<Response> {
  const service = context.req.query("service");
  if (service !== "git-upload-pack" && service !== "git-receive-pack")
    refuse("invalid_request", "This server speaks only git's smart protocol.");
  const repository = await admitted(context, service);
  const isVersion2 = service === "git-upload-pack" && versionOf(context) === 2;
  return gitResponse(
    isVersion2 ? VERSION_2_ADVERTISEMENT : await repository.advertise(service),
    `${service}-advertisement`,
  );
}

export async function fetchRequestOf({ req }: RequestContext, body: RequestBody): Promise<Uint8Array> {
  const bytes = await body.bytes(FETCH_REQUEST_MAX_BYTES);
  if (!/^(x-)?gzip$/.test(req.header("content-encoding") ?? "")) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: FETCH_REQUEST_MAX_BYTES });
  } catch {
    refuse("invalid_request", `The request is not gzip, or inflates past ${formatBytes(FETCH_REQUEST_MAX_BYTES)}.`);
  }
}

/** Git shows the text of a refusal here only in these forms. It reads all of a push's answer as bands. */
const REFUSALS: Record<Service, (message: string) => BodyInit> = {
  "git-upload-pack": (message) => packetLine(`ERR ${message}`),
  "git-receive-pack": (message) => Buffer.concat([...inBand("error", Buffer.from(`${message}\n`))]),
};

async function resultOf(service: Service, work: () => Promise<BodyInit>): Promise<Response> {
  return gitResponse(await work().catch((error) => REFUSALS[service](errorBodyOf(error).message)), `${service}-result`);
}

async function uploadPack(admitted: Admit, context: RequestContext, body: RequestBody): Promise<Response> {
  const repository = await admitted(context, "git-upload-pack");
  const request = await fetchRequestOf(context, body);
  return resultOf("git-upload-pack", () => repository.uploadPack(request, versionOf(context)));
}

async function receivePack(admitted: Admit, context: RequestContext): Promise<Response> {
  const repository = await admitted(context, "git-receive-pack");
  const body = context.req.raw.body ?? refuse("invalid_request", "The push has no body.");
  return resultOf("git-receive-pack", () => repository.receivePack(body));
}

export function addGitRoutes(app: App, path = "/git/:repository", admitted: Admit = admitToProject): void {
  app.get(`${path}/info/refs`, route(advertise.bind(null, admitted), plainRefusal));
  app.post(`${path}/git-upload-pack`, route(uploadPack.bind(null, admitted), plainRefusal));
  app.post(`${path}/git-receive-pack`, route(receivePack.bind(null, admitted), plainRefusal));
}
