// A GitHub App signs a short-lived JWT with its private key, and trades that for a token of one installation.
import { createPrivateKey } from "node:crypto";
import githubAppJwt from "universal-github-app-jwt";
import { z } from "zod";
import { type Credential, Token } from "../../core/connections/credential.ts";
import { GITHUB_HEADERS, readGitHubFailure, type TokenScope } from "../../core/connections/github.ts";
import { urlUnder } from "../../core/connections/request.ts";
import { Mask, readBody, USER_AGENT } from "../../core/connections/upstream.ts";
import { refuse } from "../../core/errors.ts";
import { TOKEN_REQUEST_MAX_MS } from "../../core/limits.ts";
import { fetchOutside, type Reach } from "../../core/outbound.ts";

const InstallationToken = z.object({ token: Token, expires_at: z.iso.datetime({ offset: true }) });

/** GitHub hands out PKCS#1, which Web Crypto cannot import. A key from an environment file has `\n` for its breaks. */
export function pkcs8Of(name: string, pem: string): string {
  try {
    const key = createPrivateKey(pem.replaceAll("\\n", "\n"));
    if (key.asymmetricKeyType === "rsa") return String(key.export({ type: "pkcs8", format: "pem" }));
  } catch {
    // Refused below, without a word of the text.
  }
  refuse("invalid_request", `The privateKey of ${name} is no RSA key in PEM. Give the whole .pem file from GitHub.`);
}

function adviceOn(scope?: TokenScope): Record<number, string> {
  const rights = Object.entries(scope?.permissions ?? {}).map(([thing, level]) => `${thing} (${level})`);
  const place = scope?.repository ? `, and access to ${scope.repository}, which must not have been renamed` : "";
  return {
    401: "It gave no installation token. Check the connection's appId and privateKey.",
    403: "It gave no installation token. Check that the installation is not suspended.",
    404: "It gave no installation token. Check the connection's installationId, and that the App is still installed.",
    422: scope ? `The App's installation needs permission for ${rights.join(" and ")}${place}.` : "",
  };
}

/** With no `scope`, the token can do all that the installation can. */
export async function mintInstallationToken(
  baseUrl: string,
  credential: Credential,
  reach: Reach,
  scope?: TokenScope,
): Promise<Credential> {
  const { appId = "", privateKey = "", installationId } = credential;
  const { token: jwt } = await githubAppJwt({ id: appId, privateKey });
  const response = await fetchOutside(
    urlUnder(baseUrl, `/app/installations/${installationId}/access_tokens`),
    {
      method: "POST",
      headers: {
        ...GITHUB_HEADERS,
        authorization: `Bearer ${jwt}`,
        "content-type": "application/json",
        "user-agent": USER_AGENT,
      },
      // An installation is of one account, so GitHub takes names without their owner.
      body: JSON.stringify({
        repositories: scope?.repository?.split("/").slice(-1),
        permissions: scope && { ...scope.permissions, ...scope.ifGranted },
      }),
      signal: AbortSignal.timeout(TOKEN_REQUEST_MAX_MS),
    },
    reach,
  );
  if (response.status === 422 && scope?.ifGranted) {
    await response.body?.cancel();
    return mintInstallationToken(baseUrl, credential, reach, { ...scope, ifGranted: undefined });
  }
  if (!response.ok) throw await readGitHubFailure(response, new Mask().add([jwt]), adviceOn(scope));
  const { data } = InstallationToken.safeParse(await readBody(response, new Mask()));
  if (!data) refuse("upstream_failed", "Asked for an installation token, GitHub answered without one.");
  return { accessToken: data.token, expiresAt: data.expires_at };
}
