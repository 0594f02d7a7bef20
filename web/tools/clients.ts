// How each MCP client is given a server.

export interface Step {
  text: string;
  copy?: { text: string; label: string };
  /** Opens the client, which asks before it adds the server. */
  link?: { href: string; label: string };
}

export interface Client {
  id: string;
  title: string;
  /** It connects from its maker's servers, and not from the person's computer. */
  isHosted?: boolean;
  steps: Step[];
}

/** Clients put it before each tool's name, within 64 characters in all. */
const NAME_MAX_CHARACTERS = 17;

/** Safe in a command. */
function serverNameOf(projectName: string): string {
  const words = projectName
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["foldwork"];
  return words.join("-").slice(0, NAME_MAX_CHARACTERS).replace(/-$/, "");
}

export function clientsFor(projectName: string, url: string): [Client, ...Client[]] {
  const name = serverNameOf(projectName);
  const address = { text: url, label: "Copy the URL" };
  const settings = (value: object): Step["copy"] => ({
    text: JSON.stringify(value, null, 2),
    label: "Copy the settings",
  });
  const cursorQuery = new URLSearchParams({ name, config: btoa(JSON.stringify({ url })) });
  const allow = "Sign in on the page that opens, and press Allow.";
  return [
    {
      id: "claude",
      title: "Claude",
      isHosted: true,
      steps: [
        {
          text: "Open Customize, then Connectors. Press + and choose Add custom connector. On a Team or Enterprise plan, an owner of your Claude organization adds it.",
        },
        { text: `Name it “${projectName}”, and give it this URL.`, copy: address },
        { text: `Press Add, and then Connect. ${allow}` },
      ],
    },
    {
      id: "claude-code",
      title: "Claude Code",
      steps: [
        {
          text: "Run this in a terminal.",
          copy: { text: `claude mcp add --transport http ${name} ${url}`, label: "Copy the command" },
        },
        { text: `In Claude Code, type /mcp, choose ${name}, and then Authenticate.` },
        { text: allow },
      ],
    },
    {
      id: "chatgpt",
      title: "ChatGPT",
      isHosted: true,
      steps: [
        {
          text: "On the web, open Settings, then Apps, then Advanced settings, and turn on Developer mode. Then choose Create app. If your ChatGPT has Plugins instead, press + there and add a custom MCP server.",
        },
        { text: `Name it “${projectName}”, choose OAuth, and give it this URL.`, copy: address },
        { text: allow },
      ],
    },
    {
      id: "cursor",
      title: "Cursor",
      steps: [
        {
          text: "Add it with this button, or put these settings in .cursor/mcp.json.",
          link: { href: `cursor://anysphere.cursor-deeplink/mcp/install?${cursorQuery}`, label: "Add to Cursor" },
          copy: settings({ mcpServers: { [name]: { url } } }),
        },
        { text: `Connect ${name} in Cursor's MCP settings. ${allow}` },
      ],
    },
    {
      id: "vs-code",
      title: "VS Code",
      steps: [
        {
          text: "Add it with this button, or put these settings in .vscode/mcp.json.",
          link: {
            href: `vscode:mcp/install?${encodeURIComponent(JSON.stringify({ name, type: "http", url }))}`,
            label: "Add to VS Code",
          },
          copy: settings({ servers: { [name]: { type: "http", url } } }),
        },
        { text: `Start the server, and let it authenticate. ${allow}` },
      ],
    },
    {
      id: "other",
      title: "Other",
      steps: [
        { text: "Add a remote server of the type Streamable HTTP, with this URL exactly as it is.", copy: address },
        { text: `Choose OAuth if it asks. It needs no client id or secret. ${allow}` },
        {
          text: "A program with no browser sends a project token, as the header “Authorization: Bearer TOKEN”. An owner of the project can make one.",
        },
      ],
    },
  ];
}
