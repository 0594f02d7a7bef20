import { z } from "zod";
import { TenantPolicy } from "../policy.ts";
import { contract, paged, pageOf } from "./contract.ts";

const POLICY_PATH = "/api/organizations/:organizationId/policy";

const OrganizationId = z.string().regex(/^\w{1,100}$/, "must be the id of an organization");

const inOrganization = { organizationId: OrganizationId };

export const policies = {
  list: contract({
    summary: "List the organizations, with the limits on each",
    method: "GET",
    path: "/api/policies",
    permission: "operator",
    input: z.strictObject({ ...paged, cursor: OrganizationId.optional() }),
    output: pageOf(z.object({ organizationId: z.string(), name: z.string(), policy: TenantPolicy })),
  }),
  get: contract({
    summary: "Get the limits on an organization",
    method: "GET",
    path: POLICY_PATH,
    permission: "operator",
    input: z.strictObject(inOrganization),
    output: TenantPolicy,
  }),
  set: contract({
    summary: "Replace the limits on an organization; a field that is left out sets none",
    method: "PUT",
    path: POLICY_PATH,
    permission: "operator",
    input: TenantPolicy.extend(inOrganization),
    output: TenantPolicy,
  }),
};
