// `foldwork/react`: the console's hooks and components, for a host's own pages. They need `foldwork/react/styles.css`.
import "./theme.css";
import "./kit/kit.css";

export { paths } from "../../core/console-paths.ts";
export { useAccess } from "./access.ts";
export { Chat, type ChatProps } from "./chat/chat.tsx";
export { useCommand } from "./chat/command.ts";
export { NewChat, type NewChatProps } from "./chat/new-chat.tsx";
export { RequestCard, type RequestCardProps } from "./chat/request-card.tsx";
export { type LiveSession, useSession } from "./chat/session.ts";
export { ProjectContext, useProjectId } from "./context.ts";
export { WorkflowGraph, type WorkflowGraphProps } from "./graph/workflow-graph.tsx";
export type { Input, ItemOf, OperationName, Output } from "./operations.ts";
export { useAction, useCall, useList, useOperation, useRefresh } from "./operations.ts";
export { FoldworkProvider, type FoldworkProviderProps, useIsConnected } from "./provider.tsx";
export { RunDetail, type RunDetailProps } from "./runs/run-detail.tsx";
export { RunsPanel, type RunsPanelProps } from "./runs/runs-panel.tsx";
export { RunWorkflowDialog, type RunWorkflowDialogProps } from "./schema-form/run-workflow-dialog.tsx";
export { SchemaForm, type SchemaFormProps } from "./schema-form/schema-form.tsx";
export { blankOf } from "./schema-form/shapes.ts";
export { type EventOf, useStream } from "./stream.ts";
