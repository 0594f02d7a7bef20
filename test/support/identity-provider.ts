// A real OpenID Connect provider on loopback, whose people a test can add and drop.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { listenOnLoopback } from "../../cli/stack/port.ts";
import type { Browser, Page } from "./browser.ts";

const HOUR_SECONDS = 3600;

export async function startIdentityProvider(redirectUri: string, { givesRefreshTokens = true } = {}) {
  const server = createServer();
  const issuer = `http://127.0.0.1:${await listenOnLoopback(server, 0)}`;
  const settings = { issuer, clientId: "foldwork", clientSecret: `secret: ${randomUUID()}+%` };
  const people = new Map<string, { email: string; email_verified: boolean }>();
  const state = { isDown: false, refreshCount: 0 };
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const lifetimes = ["AccessToken", "ClientCredentials", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"];
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: settings.clientId,
        client_secret: settings.clientSecret,
        redirect_uris: [redirectUri],
        grant_types: ["authorization_code", "refresh_token", "client_credentials"],
      },
    ],
    jwks: { keys: [key] },
    cookies: { keys: [randomUUID()] },
    claims: { email: ["email", "email_verified"], profile: ["name"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false }, clientCredentials: { enabled: true } },
    ttl: Object.fromEntries(lifetimes.map((name) => [name, HOUR_SECONDS])),
    issueRefreshToken: (_context, _client, code) => givesRefreshTokens && code.scopes.has("offline_access"),
    // Using one twice revokes the whole grant.
    rotateRefreshToken: true,
    findAccount: (_context, sub) =>
      people.has(sub)
        ? { accountId: sub, claims: () => ({ sub, name: `Person ${sub}`, ...people.get(sub) }) }
        : undefined,
  });
  provider.on("grant.success", ({ oidc }) => oidc.params?.grant_type === "refresh_token" && state.refreshCount++);

  const serve = provider.callback();
  server.on("request", async (request, response) => {
    const url = new URL(String(request.url), issuer);
    if (state.isDown) return void response.writeHead(503).end();
    if (!url.pathname.startsWith("/interaction/")) return serve(request, response);
    const accountId = url.searchParams.get("as");
    if (!accountId) return void response.end("Who are you?");
    const grant = new provider.Grant({ accountId, clientId: settings.clientId });
    grant.addOIDCScope("openid email profile offline_access");
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });

  return {
    provider,
    settings,
    people,
    state,
    /** Gives the subject. */
    add(email: string, email_verified = true) {
      const subject = randomUUID();
      people.set(subject, { email, email_verified });
      return subject;
    },
    /** Presses a page's button for this provider, and signs in there. */
    async signIn(browser: Browser, page: Page, button: string, subject: string, typed: Record<string, string> = {}) {
      const asked = await browser.press(page, button, typed);
      if (!asked.url.startsWith(issuer)) throw new Error(`The button did not lead to the provider:\n${asked.html}`);
      return browser.open(`${asked.url}?as=${subject}`);
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
export type IdentityProvider = Awaited<ReturnType<typeof startIdentityProvider>>;
