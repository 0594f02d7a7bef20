// Where an alert's link leads.
import { html } from "hono/html";
import { alerts } from "../../core/operations/alerts.ts";
import { authenticate } from "../access/authenticate.ts";
import { invoke } from "../operations/invoke.ts";
import { signInPath } from "../sign-in/next-path.ts";
import { redirect } from "../sign-in/pages/layout.ts";
import { sessionOf, type View, type Visit } from "../sign-in/pages/visit.ts";

export async function showAlert(visit: Visit): Promise<View | Response> {
  const { env, context } = visit;
  if (!(await sessionOf(visit))) return redirect(signInPath(context.req.path));
  const { projectId = "", alertId } = context.req.param() as Record<string, string>;
  const credential = await authenticate(env, context.req.raw);
  const alert = await invoke(alerts.get, { env, credential, projectId }, () => ({ alertId }));
  const causes = alert.causes.map(
    ({ count, message, runId }) => html`<h2>${count} &times;</h2><p>${message}</p>
${runId && html`<p>The latest: <a href="/api/projects/${projectId}/runs/${runId}">${runId}</a></p>`}`,
  );
  return {
    title: alert.title,
    content: html`<p>In ${alert.projectName}, from ${alert.firstAt} to ${alert.lastAt}.</p>
${causes}
<h2>Look further</h2><p><code>${alert.command}</code></p>`,
  };
}
