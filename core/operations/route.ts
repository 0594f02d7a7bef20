// What a client must know of an operation to call it. It is plain data, so a page need not load the schemas.

export interface Route {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  sends: "query" | "json" | "bytes";
  gives: "json" | "bytes" | "events";
}

export const PATH_PARAMETER = /:(\w+)(\{\.\+\})?/g;
