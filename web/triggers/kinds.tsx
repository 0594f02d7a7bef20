import { CalendarClock, CircleX, GitBranch, type LucideIcon, Webhook, Wrench, Zap } from "lucide-react";
import type { ReactNode } from "react";
import { Badge } from "../../sdk/react/kit/index.ts";

const KINDS: Record<string, [title: string, icon: LucideIcon]> = {
  webhook: ["Webhook", Webhook],
  tool: ["Tool", Wrench],
  schedule: ["Schedule", CalendarClock],
  push: ["Push", GitBranch],
  "run.failed": ["Failed run", CircleX],
};

export const lookOfKind = (kind: string): [title: string, icon: LucideIcon] => KINDS[kind] ?? ["Event", Zap];

export function KindBadge({ kind }: { kind: string }): ReactNode {
  const [title, Icon] = lookOfKind(kind);
  return (
    <Badge>
      <Icon />
      {title}
    </Badge>
  );
}
