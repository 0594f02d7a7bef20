import type { ComponentType, ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Loaded } from "../../sdk/react/kit/index.ts";
import { useOperation } from "../../sdk/react/operations.ts";
import { useSectionSegments } from "../shell/location.ts";
import { Audit } from "./audit.tsx";
import { Authorized } from "./connections/authorize.tsx";
import { OrganizationConnections } from "./connections/lists.tsx";
import { SettingsFrame } from "./frame.tsx";
import { Members } from "./members.tsx";
import { Models } from "./models.tsx";
import { OwnAccess } from "./own-access.tsx";
import { type OWNER_PAGES, organizationPagesFor } from "./pages.ts";
import { SignInProviders } from "./sign-in.tsx";

const PAGES: Record<keyof typeof OWNER_PAGES | "you", ComponentType> = {
  members: Members,
  models: Models,
  connections: OrganizationConnections,
  "sign-in": SignInProviders,
  audit: Audit,
  you: OwnAccess,
};

export default function OrganizationSettings(): ReactNode {
  const me = useOperation("members.me", {});
  if (useSectionSegments()[0] === "authorized") return <Authorized />;
  return (
    <Loaded query={me}>
      {({ id, role }) => (
        <SettingsFrame
          // What was typed for one organization must not be saved in another, which a second tab has chosen.
          key={id}
          title="Settings"
          titles={organizationPagesFor(role === "owner")}
          pages={PAGES}
          pathOf={paths.organizationSettings}
        />
      )}
    </Loaded>
  );
}
