// The build puts this module's value in its place, which keeps the contracts and zod out of a bundle.
import { Bytes, type Contract, eventSchemaOf, takesBody, takesRawBody } from "../../core/operations/contract.ts";
import { allOperations } from "../../core/operations/index.ts";
import type { Route } from "../../core/operations/route.ts";

function routeOf(contract: Contract): Route {
  return {
    method: contract.method,
    path: contract.path,
    sends: takesRawBody(contract) ? "bytes" : takesBody(contract) ? "json" : "query",
    gives: contract.output === Bytes ? "bytes" : eventSchemaOf(contract) ? "events" : "json",
  };
}

/** By `group.action`. */
export const ROUTES: Record<string, Route> = Object.fromEntries(
  allOperations.map(({ group, action, contract }) => [`${group}.${action}`, routeOf(contract)]),
);
