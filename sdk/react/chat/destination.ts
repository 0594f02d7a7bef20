const CONSOLE_PAGES = /^\/($|(projects|inbox|settings)(\/|$))/;

export type Destination = { kind: "console"; path: string } | { kind: "outside"; url: URL } | { kind: "none" };

/** Where an agent's link leads. Beside its pages the server has addresses that act, so those count as outside. */
export function destinationOf(href: string, serverUrl: string): Destination {
  // Any other relative link names a file in the agent's sandbox.
  const url = href.startsWith("/") ? URL.parse(href, serverUrl) : URL.parse(href);
  if (!url || !["http:", "https:", "mailto:"].includes(url.protocol)) return { kind: "none" };
  const isOwn = url.origin === new URL(serverUrl).origin && CONSOLE_PAGES.test(url.pathname);
  return isOwn ? { kind: "console", path: url.pathname + url.search + url.hash } : { kind: "outside", url };
}
