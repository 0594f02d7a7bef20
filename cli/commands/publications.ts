import { paginate } from "../../sdk/client/index.ts";
import { formatColumns, formatTable, notice, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

interface PublishOptions extends SharedOptions {
  guest?: string[];
  anyone?: boolean;
  expiresIn?: string;
}

export async function publish(path: string, options: PublishOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { guest: guests, anyone, expiresIn: expiresAt } = options;
  const audience = guests ? "guests" : anyone ? "anyone" : "members";
  const created = await client.publications.create({ projectId, path, audience, guests, expiresAt });
  show(options, created, created.url ?? formatColumns(created.guests.map(({ name, url }) => [name, url])));
  const once = audience === "members" ? "" : " Links are not shown again.";
  if (!options.json) notice(`Published ${created.path} for ${audience}, as ${created.id}.${once}`);
}

export async function listPublications(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.publications.list, { projectId }));
  const rows = items.map(({ id, path, audience, expiresAt, url, guests }) => [
    id,
    path,
    audience,
    expiresAt ?? "never",
    url ?? guests.map((guest) => `${guest.name} (${guest.id})`).join(", "),
  ]);
  show(options, { items }, formatTable(["ID", "PATH", "FOR", "EXPIRES", "LINK OR GUESTS"], rows, "No publications."));
}

export async function addGuest(publicationId: string, name: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const guest = await client.publications.addGuest({ projectId, publicationId, name });
  show(options, guest, guest.url);
}

export async function revoke(publicationId: string, options: SharedOptions & { guest?: string }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const revoked = options.guest
    ? await client.publications.deleteGuest({ projectId, publicationId, guestId: options.guest })
    : await client.publications.delete({ projectId, publicationId });
  show(options, revoked, `Revoked ${revoked.id}.`);
}
