import { type ReactNode, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { JsonSchema } from "../../../core/manifest.ts";
import type { WorkflowView } from "../../../core/operations/deployments.ts";
import type { RunView } from "../../../core/operations/runs.ts";
import { useProjectId } from "../context.ts";
import { newIdempotencyKey } from "../idempotency.ts";
import { FormDialog, humanize, useNavigate } from "../kit/index.ts";
import { useCall } from "../operations.ts";
import { SchemaForm } from "./schema-form.tsx";
import { blankOf, isRecord, kindOf, shapeOf, webhookPayloadOf } from "./shapes.ts";

type Runnable = Pick<WorkflowView, "name" | "displayName" | "inputSchema" | "triggers"> & { triggerKinds?: string[] };

export interface RunWorkflowDialogProps {
  workflow: Runnable;
  title?: string;
  /** In place of starting the live workflow. It gets the same key again until the input is changed. */
  start?(start: { workflowName: string; input: unknown; idempotencyKey: string }): Promise<RunView>;
  /** In place of going to the run's page. */
  onStarted?(run: RunView): void;
  onClose(): void;
  /** Above the form. */
  children?: ReactNode;
}

const TEXTS = { type: "object", additionalProperties: { type: "string" } };
const WEBHOOK_INPUT = {
  type: "object",
  required: ["payload"],
  properties: {
    payload: {
      type: "object",
      required: ["body"],
      properties: { body: { default: {} }, headers: TEXTS, query: TEXTS },
    },
  },
};

/** One that takes anything and has a webhook is written for what that gives it. */
function schemaToAsk({
  inputSchema,
  triggers = [],
  triggerKinds = triggers.map(({ kind }) => kind),
}: Runnable): JsonSchema {
  const [only, another] = shapeOf(inputSchema, inputSchema).variants;
  const takesAnything = only && !another && kindOf(only) === "any";
  return takesAnything && triggerKinds.includes("webhook") ? WEBHOOK_INPUT : inputSchema;
}

/** With what a trigger would fill in. */
function firstInputOf({ name, triggers = [] }: Runnable, inputSchema: JsonSchema): unknown {
  const blank = blankOf(inputSchema);
  if (!isRecord(blank)) return blank;
  if (webhookPayloadOf(inputSchema)) {
    const webhook = triggers.find((trigger) => trigger.kind === "webhook")?.config.name ?? name;
    const payload = {
      name: webhook,
      headers: {},
      query: {},
      ...Object(blank.payload),
      contentType: "application/json",
    };
    return { source: "webhook", payload };
  }
  const now = new Date().toISOString();
  const scheduled = { activationId: `manual-${now}`, scheduledFor: now, firedAt: now };
  const names = Object.keys(Object(inputSchema.properties));
  return Object.keys(scheduled).every((field) => names.includes(field)) ? { ...blank, ...scheduled } : blank;
}

export function RunWorkflowDialog(props: RunWorkflowDialogProps): ReactNode {
  const call = useCall();
  const navigate = useNavigate();
  const projectId = useProjectId();
  const {
    workflow,
    title = `Run ${workflow.displayName ?? humanize(workflow.name)}`,
    start = (fields): Promise<RunView> => call("runs.start", fields),
    onStarted = ({ id }): void => navigate(paths.run(projectId, id)),
  } = props;
  const schema = schemaToAsk(workflow);
  // A second press after a lost reply must find the first run.
  const [attempt, setAttempt] = useState(() => ({
    input: firstInputOf(workflow, schema),
    idempotencyKey: newIdempotencyKey(),
  }));
  const [refusal, setRefusal] = useState<Error>();
  async function submit(): Promise<void> {
    try {
      onStarted(await start({ workflowName: workflow.name, ...attempt }));
    } catch (error) {
      setRefusal(error as Error);
      throw error;
    }
  }
  return (
    <FormDialog title={title} submitLabel="Run" onSubmit={submit} onClose={props.onClose}>
      {props.children}
      <SchemaForm
        schema={schema}
        value={attempt.input}
        error={refusal}
        onChange={(input) => {
          setAttempt({ input, idempotencyKey: newIdempotencyKey() });
          setRefusal(undefined);
        }}
      />
    </FormDialog>
  );
}
