import ipaddr from "ipaddr.js";

/** Where no header can be trusted, all clients count as one. One IPv6 client has a whole /64 to pick from. */
export function clientOf(
  { CLIENT_ADDRESS_HEADER: header }: { CLIENT_ADDRESS_HEADER?: string },
  request: Request,
): string {
  const text = (header && request.headers.get(header)) || "";
  if (!ipaddr.isValid(text)) return "everyone";
  return ipaddr.process(text).toByteArray().slice(0, 8).join(".");
}
