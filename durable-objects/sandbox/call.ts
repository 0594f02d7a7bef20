import { cut } from "../../core/json.ts";

/** A request to a sandbox's daemon, by way of its Sandbox object, which starts it when needed. */
export async function callDaemon(sandbox: Pick<Fetcher, "fetch">, path: string, init?: RequestInit): Promise<Response> {
  const response = await sandbox.fetch(`http://sandbox${path}`, init);
  if (response.status >= 400) throw new Error(cut(await response.text(), 1000));
  return response;
}
