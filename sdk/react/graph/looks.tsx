import { AlarmClock, Bell, Blocks, Bot, Box, Boxes, Braces, Calendar, ChartLine, CircleCheck, CornerDownRight, CreditCard, Database, Download, FileText, Flag, GitBranch, Globe, Hourglass, Layers, LifeBuoy, ListChecks, type LucideIcon, Mail, MessageSquare, OctagonX, Package, Pause, Play, Plug, Receipt, Repeat, RotateCcw, Route, Search, Send, Server, Shield, ShoppingCart, SkipForward, Sparkles, Split, Columns3, SquareFunction, TriangleAlert, Truck, Upload, User, UserCheck, Webhook, Workflow, Wrench, Zap } from "lucide-react";
import type { ReactNode } from "react";
import type { GraphNode, GraphNodeKind } from "../../../core/graph/format.ts";
import type { Tone } from "../kit/index.ts";

/** What each kind of node is called, and what it means to one who does not read code. */
export const LOOKS: Record<GraphNodeKind, [icon: LucideIcon, tone: Tone, title: string, meaning: string]> = {
  trigger: [Play, "accent", "Trigger", "Starts a run."],
  interruption: [Zap, "warning", "Trigger", "Acts on a run that is under way, and starts none."],
  boundary: [Box, "accent", "Step", "Is tried as a whole. Its result is kept, and goes to the next step."],
  flow: [Route, "accent", "Flow", "Keeps the result of each part, and can wait between them."],
  batch: [Layers, "accent", "Batch", "Works through many items, and tries each by itself."],
  onFailure: [LifeBuoy, "danger", "Clean-up", "Runs once a run has failed or been canceled."],
  source: [Download, "neutral", "Source", "Reads the batch's items, page by page."],
  process: [Repeat, "neutral", "Items", "Is done for each item. One that fails is tried again by itself."],
  sink: [Upload, "neutral", "Outcomes", "Gets the items' outcomes, in their order."],
  call: [SquareFunction, "neutral", "Action", "A named piece of work. It is done again if its step is."],
  flowStep: [CircleCheck, "neutral", "Kept action", "Once it has succeeded, its result is kept and it is not done again."],
  batchStep: [Boxes, "neutral", "Shared action", "Is done for many items in one call."],
  pause: [Pause, "warning", "Pause", "The run waits until it is sent a signal, or is resumed."],
  sleep: [Hourglass, "warning", "Delay", "The run waits for a time."],
  approval: [UserCheck, "warning", "Approval", "The run waits for a person's yes or no."],
  child: [Workflow, "accent", "Workflow", "Runs another workflow, and waits for its result."],
  host: [Server, "neutral", "In this project", "Does something in this project."],
  connection: [Plug, "neutral", "Connection", "Calls a connected service."],
  document: [FileText, "neutral", "Documents", "Uses the project's documents."],
  outside: [Braces, "neutral", "Other code", "Code that is not drawn, such as a package's."],
  helper: [Blocks, "neutral", "Group", "Work that belongs together."],
  branch: [Split, "accent", "Decision", "The run takes one of the paths below."],
  parallel: [Columns3, "neutral", "In parallel", "These do not wait for each other."],
  path: [CornerDownRight, "neutral", "Path", "One way that the run can take."],
  loop: [Repeat, "neutral", "Loop", "What is inside is done round after round."],
  try: [Shield, "neutral", "May fail", "A failure in here is dealt with."],
  catch: [TriangleAlert, "warning", "Fallback", "Is done only if the part beside it fails."],
  finally: [ListChecks, "neutral", "Always", "Is done whether or not the part before it fails."],
  recursion: [RotateCcw, "neutral", "Repeats itself", "Does the same work again, from its start."],
  return: [Flag, "success", "Way out", "The rest of this part is left out."],
  throw: [OctagonX, "danger", "Way out", "The work stops here."],
  jump: [SkipForward, "neutral", "Way out", "The run goes on somewhere else."],
};

const NAMED_ICONS = new Map<string, LucideIcon>(
  Object.entries({
    webhook: Webhook,
    tool: Wrench,
    schedule: AlarmClock,
    push: GitBranch,
    "run.failed": TriangleAlert,
    operator: Zap,
    skip: SkipForward,
    bell: Bell,
    bot: Bot,
    calendar: Calendar,
    chart: ChartLine,
    creditcard: CreditCard,
    database: Database,
    file: FileText,
    globe: Globe,
    mail: Mail,
    message: MessageSquare,
    package: Package,
    receipt: Receipt,
    search: Search,
    send: Send,
    shield: Shield,
    shoppingcart: ShoppingCart,
    sparkles: Sparkles,
    truck: Truck,
    user: User,
  }),
);

export function NodeIcon({ node: { kind, icon = "" } }: { node: GraphNode }): ReactNode {
  const [ownIcon, tone] = LOOKS[kind];
  const Icon = NAMED_ICONS.get(icon.toLowerCase().replaceAll("-", "")) ?? ownIcon;
  return (
    <span className="fw-graph-icon" data-tone={icon === "skip" ? "neutral" : tone} aria-hidden>
      {/^\p{Extended_Pictographic}\S{0,10}$/u.test(icon) ? icon : <Icon />}
    </span>
  );
}
