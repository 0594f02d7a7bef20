// A project's git remote, for stock git and for requests written by hand.
import { FLUSH, packetLine } from "../../durable-objects/repository/format/packet-line.ts";
import { withPassword } from "./git.ts";
import { newProject, type Server } from "./stack.ts";

export async function newRemote(server: Server, deployOnPush = false) {
  const project = await newProject(server, { shards: 1 });
  const { projectId, client } = project;
  if (!deployOnPush) await client.settings.set({ projectId, deployOnPush });
  const { gitUrl } = await client.projects.get({ projectId });
  const send = (service: string, body: Buffer, headers = {}) =>
    fetch(`${gitUrl}/${service}`, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${server.token}`, ...headers },
    });
  return {
    project,
    gitUrl,
    url: withPassword(gitUrl, server.token),
    send,
    /** Creates a branch, and gives the server's report. */
    async push(id: string, pack: Buffer, branch = "main") {
      const command = packetLine(`${"0".repeat(40)} ${id} refs/heads/${branch}\0report-status`);
      return (await send("git-receive-pack", Buffer.concat([Buffer.from(command + FLUSH), pack]))).text();
    },
  };
}
