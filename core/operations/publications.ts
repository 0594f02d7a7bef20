// A publication gives a document or a folder a revocable link.
import { z } from "zod";
import { DocumentOrFolder } from "../documents/paths.ts";
import { DisplayName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

/** A publication with more guests is refused. */
export const GUESTS_MAX_COUNT = 200;

export const Audience = z.enum(["members", "guests", "anyone"]);

const Guest = z.object({ id: z.string(), name: z.string() });
const GuestWithLink = Guest.extend({ url: z.string().describe("Shown once") });
export type GuestWithLink = z.infer<typeof GuestWithLink>;

export const PublicationView = z.object({
  id: z.string(),
  path: z.string().describe('A folder\'s ends in "/"'),
  audience: Audience,
  url: z.string().nullable().describe("For members always, for anyone only when it is created, and for guests never"),
  guests: z.array(Guest),
  createdBy: z.string(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().nullable(),
});
export type PublicationView = z.infer<typeof PublicationView>;

const Id = z.string().regex(/^\w{1,100}$/, "must be an id");
const inPublication = { ...inProject, publicationId: Id };

export const publications = {
  create: contract({
    summary: "Give a document or a folder a link, which works for as long as the caller may read it",
    method: "POST",
    path: `${PROJECT_PATH}/publications`,
    permission: "publications:write",
    input: z.strictObject({
      ...inProject,
      path: DocumentOrFolder.describe('A document, or else a folder. With a last "/", only a folder'),
      audience: Audience.default("members"),
      guests: z.array(DisplayName).max(GUESTS_MAX_COUNT).default([]).describe("Each name gets a link of its own"),
      expiresAt: z.iso.datetime({ offset: true }).optional(),
    }),
    output: PublicationView.extend({ guests: z.array(GuestWithLink) }),
  }),
  list: contract({
    summary: "List the publications of what the caller may read",
    method: "GET",
    path: `${PROJECT_PATH}/publications`,
    permission: "publications:read",
    input: z.strictObject({ ...inProject, limit: paged.limit, cursor: Id.optional() }),
    output: pageOf(PublicationView),
  }),
  delete: contract({
    summary: "Revoke a publication, with all of its links",
    method: "DELETE",
    path: `${PROJECT_PATH}/publications/:publicationId`,
    permission: "publications:write",
    input: z.strictObject(inPublication),
    output: z.object({ id: z.string() }),
  }),
  addGuest: contract({
    summary: "Give one more guest a personal link",
    method: "POST",
    path: `${PROJECT_PATH}/publications/:publicationId/guests`,
    permission: "publications:write",
    input: z.strictObject({ ...inPublication, name: DisplayName }),
    output: GuestWithLink,
  }),
  deleteGuest: contract({
    summary: "Revoke one guest's link",
    method: "DELETE",
    path: `${PROJECT_PATH}/publications/:publicationId/guests/:guestId`,
    permission: "publications:write",
    input: z.strictObject({ ...inPublication, guestId: Id }),
    output: z.object({ id: z.string() }),
  }),
};
