// A push service on loopback. It takes only what a real one would, and decrypts with another library than the server's.
import { createECDH, createPublicKey, randomBytes, randomUUID, verify } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";
import { listenOnLoopback } from "../../cli/stack/port.ts";
import type { PushMessage } from "../../core/push-message.ts";

const ece = createRequire(import.meta.url)("http_ece");

function demand(isSo: unknown, what: string) {
  if (!isSo) throw new Error(`A push has a bad ${what}.`);
}

/** RFC 8292. */
function checkVapid({ headers }: IncomingMessage, applicationServerKey: string) {
  const [, head, claims = "", signature = "", k] =
    /^vapid t=([\w-]+)\.([\w-]+)\.([\w-]+), ?k=([\w-]+)$/.exec(String(headers.authorization)) ?? [];
  demand(k === applicationServerKey, "key");
  const point = Buffer.from(applicationServerKey, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const signed = Buffer.from(`${head}.${claims}`);
  demand(
    verify("sha256", signed, { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url")),
    "signature",
  );
  const { aud, exp, sub } = JSON.parse(Buffer.from(claims, "base64url").toString());
  const leftSeconds = exp - Date.now() / 1000;
  demand(aud === `https://${headers.host}` && /^(https|mailto):/.test(sub), "audience or subject");
  demand(leftSeconds > 0 && leftSeconds <= 86_400, "expiry");
}

export async function startPushService() {
  const takers = new Map<string, (request: IncomingMessage, body: Buffer) => number>();
  const faults: unknown[] = [];
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      response.writeHead(takers.get(String(request.url))?.(request, await buffer(request)) ?? 404).end();
    } catch (error) {
      faults.push(error);
      response.writeHead(400).end();
    }
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server, 0)}`;
  return {
    faults,
    /** It answers its first pushes with `statuses`, and takes the rest. */
    newDevice(applicationServerKey: string, statuses: number[] = []) {
      const path = `/${randomUUID()}`;
      const privateKey = createECDH("prime256v1");
      const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
      const messages: PushMessage[] = [];
      takers.set(path, (request, body) => {
        checkVapid(request, applicationServerKey);
        const { ttl, "content-encoding": version } = request.headers;
        demand(request.method === "POST" && Number(ttl) > 0 && version === "aes128gcm", "method or header");
        demand(body.length <= 4096, "size");
        const status = statuses.shift() ?? 201;
        if (status === 201)
          messages.push(JSON.parse(ece.decrypt(body, { version, privateKey, authSecret: keys.auth })));
        return status;
      });
      return { subscription: { name: "Phone", endpoint: url + path, keys }, messages };
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
export type PushService = Awaited<ReturnType<typeof startPushService>>;
