import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Button, Empty } from "../../sdk/react/kit/index.ts";
import { Page } from "./page.tsx";

/** Keeps the sidebar when a page fails, as it does when its script has gone with an upgrade of the server. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    const reload = (
      <Button tone="primary" onClick={() => location.reload()}>
        Reload
      </Button>
    );
    return (
      <Page title="Something went wrong">
        <Empty icon={TriangleAlert} title="This page could not be shown" action={reload}>
          {this.state.error.message}
        </Empty>
      </Page>
    );
  }
}
