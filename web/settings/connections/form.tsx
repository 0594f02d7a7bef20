// A connection's common settings as fields, and the rest as JSON.
import { type ReactNode, useState } from "react";
import type { Credential } from "../../../core/connections/credential.ts";
import type { Auth, Settings } from "../../../core/connections/settings.ts";
import { messageOf } from "../../../core/errors.ts";
import type { ConnectionChange } from "../../../core/operations/connections.ts";
import { Select, TextArea, TextField, textOf } from "../../../sdk/react/kit/index.ts";
import { optionalOf } from "../fields.ts";

type Way = { title: string; settings?: Record<string, string>; credential: Partial<Record<keyof Credential, string>> };

const WAYS: Record<Auth["type"], Way> = {
  bearer: { title: "Bearer token", credential: { key: "Token" } },
  header: { title: "Key in a header", settings: { name: "Header's name" }, credential: { key: "Key" } },
  query: { title: "Key in the URL", settings: { name: "Parameter's name" }, credential: { key: "Key" } },
  basic: { title: "User name and password", credential: { username: "User name", password: "Password" } },
  oauth2: {
    title: "OAuth",
    settings: { authorizeUrl: "Authorization URL", tokenUrl: "Token URL", scopes: "Scopes" },
    credential: { clientId: "Client id", clientSecret: "Client secret" },
  },
  github_app: {
    title: "GitHub App",
    credential: { appId: "App id", installationId: "Installation id", privateKey: "Private key" },
  },
  none: { title: "None", credential: {} },
};

const KINDS = { http: "HTTP API", mcp: "MCP server", github: "GitHub" };

const EXAMPLE =
  '{\n  "operations": { "contact": { "path": "/contacts/{id}" } },\n  "toolPolicy": { "default": "ask" }\n}';

export const titleOfKind = (kind: keyof typeof KINDS): string => KINDS[kind];

function restOf({
  description: _description,
  kind: _kind,
  baseUrl: _baseUrl,
  auth: _auth,
  ...rest
}: Settings): Settings {
  return rest;
}

function CredentialFields({ type, isKept }: { type: Auth["type"]; isKept: boolean }): ReactNode {
  const [typed, setTyped] = useState<Record<string, string>>({});
  // A credential is replaced whole, but for an OAuth client that is given only a new secret.
  const isReplaced = Object.keys(WAYS[type].credential).some((name) => name !== "clientSecret" && typed[name]);
  return Object.entries(WAYS[type].credential).map(([name, label]) => {
    const shared = {
      name: `credential.${name}`,
      label,
      placeholder: isKept && !isReplaced ? "Unchanged" : undefined,
      hint: isKept && isReplaced && !typed[name] && "Give this again too, or it is removed.",
      value: typed[name] ?? "",
      onChange: ({ target }: { target: { value: string } }) => setTyped({ ...typed, [name]: target.value }),
    };
    return name === "privateKey" ? (
      <TextArea key={name} {...shared} className="fw-mono" spellCheck={false} />
    ) : (
      <TextField
        key={name}
        {...shared}
        type={/key|secret|password/i.test(name) ? "password" : "text"}
        autoComplete="new-password"
      />
    );
  });
}

/** A name under an alias, and a member's own, take what they leave empty from the connection above them. */
export function ConnectionFields({ settings, isOwn }: { settings?: Settings; isOwn: boolean }): ReactNode {
  const [type, setType] = useState<Auth["type"] | "">(settings ? (settings.auth?.type ?? "") : isOwn ? "" : "bearer");
  const [inheritedType, setInheritedType] = useState<Auth["type"]>("bearer");
  const rest = restOf(settings ?? {});
  const options = Object.entries(WAYS).map(([value, { title }]) => (
    <option key={value} value={value}>
      {title}
    </option>
  ));
  return (
    <>
      <div className="settings-columns">
        {!settings && (
          <TextField
            name="name"
            label="Name"
            placeholder="crm"
            hint="crm/acme takes what it leaves empty from crm."
            required
          />
        )}
        <TextField name="description" label="Description" defaultValue={settings?.description} />
      </div>
      <div className="settings-columns">
        <Select name="kind" label="Kind" defaultValue={settings?.kind ?? ""}>
          <option value="">The default</option>
          {Object.entries(KINDS).map(([value, title]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </Select>
        <TextField
          name="baseUrl"
          type="url"
          label="Base URL"
          placeholder="https://api.example.com/v1"
          defaultValue={settings?.baseUrl}
        />
        <Select
          name="type"
          label="Signs in by"
          value={type}
          onChange={({ target }) => setType(target.value as typeof type)}
        >
          <option value="">As the one above it</option>
          {options}
        </Select>
      </div>
      <div className="settings-columns">
        {type === "" && (
          <Select
            label="Its credential is for"
            value={inheritedType}
            onChange={({ target }) => setInheritedType(target.value as Auth["type"])}
          >
            {options}
          </Select>
        )}
        {Object.entries((type && WAYS[type].settings) || {}).map(([name, label]) => (
          <TextField
            key={name}
            name={`auth.${name}`}
            label={label}
            defaultValue={[Reflect.get(settings?.auth ?? {}, name) ?? []].flat().join(" ")}
          />
        ))}
        <CredentialFields type={type || inheritedType} isKept={settings !== undefined} />
      </div>
      {type === "oauth2" && (
        <p className="fw-muted">
          Register <code>{location.origin}/connections/callback</code> as the redirect URI. Then save, and press Sign
          in.
        </p>
      )}
      <TextArea
        name="rest"
        label="Operations and other settings, as JSON"
        hint="An HTTP API needs its operations. An MCP server lists its own."
        className="fw-mono"
        spellCheck={false}
        placeholder={EXAMPLE}
        defaultValue={Object.keys(rest).length > 0 ? JSON.stringify(rest, null, 2) : ""}
      />
    </>
  );
}

/** Spaces around a pasted key are a slip, but a password may have them. */
function groupOf(fields: FormData, prefix: string): [string, string | undefined][] {
  return [...fields.keys()]
    .filter((name) => name.startsWith(prefix))
    .map((name) => [
      name.slice(prefix.length),
      name === "credential.password" ? textOf(fields, name) || undefined : optionalOf(fields, name),
    ]);
}

function jsonOf(text: string | undefined): object {
  try {
    return JSON.parse(text ?? "{}");
  } catch (error) {
    throw new Error(`The other settings are not valid JSON: ${messageOf(error)}`);
  }
}

/** The server checks it. What was emptied becomes null, which removes it. */
export function changeOf(fields: FormData, name: string, before: Settings = {}): ConnectionChange {
  const type = textOf(fields, "type");
  const given = Object.fromEntries(groupOf(fields, "auth."));
  const auth = { ...(before.auth?.type === type && before.auth), ...given, type, scopes: given.scopes?.split(/\s+/) };
  const credential = groupOf(fields, "credential.").filter(([, value]) => value !== undefined);
  return {
    ...Object.fromEntries(Object.keys(before).map((setting) => [setting, null])),
    ...jsonOf(optionalOf(fields, "rest")),
    ...Object.fromEntries(
      ["description", "kind", "baseUrl"]
        .filter((one) => optionalOf(fields, one))
        .map((one) => [one, optionalOf(fields, one)]),
    ),
    ...(type && { auth: auth as Auth }),
    ...(credential.length > 0 && { credential: Object.fromEntries(credential) }),
    name,
  };
}
