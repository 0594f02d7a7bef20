import { z } from "zod";
import { TenantPolicy } from "../policy.ts";
import { contract } from "./contract.ts";

const POLICY_PATH = "/api/organizations/:organizationId/policy";

const inOrganization = { organizationId: z.string().regex(/^\w{1,100}$/, "must be the id of an organization") };

export const policies = {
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
