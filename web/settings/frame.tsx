import "./settings.css";
import { type ComponentType, type ReactNode, Suspense } from "react";
import { Redirect } from "wouter";
import { Loading } from "../../sdk/react/kit/index.ts";
import { useSectionSegments } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";

export interface SettingsFrameProps {
  title: string;
  /** Those that this caller may see, by their segments. */
  titles: Record<string, string>;
  pages: Record<string, ComponentType>;
  pathOf(segment: string): string;
}

export function SettingsFrame({ title, titles, pages, pathOf }: SettingsFrameProps): ReactNode {
  const [segment] = useSectionSegments();
  const tabs = Object.entries(titles).map(([one, title]) => ({ title, to: pathOf(one) }));
  if (segment === undefined && tabs[0]) return <Redirect to={tabs[0].to} replace />;
  const Content = segment !== undefined && Object.hasOwn(titles, segment) && pages[segment];
  if (!Content) return <NotFound />;
  return (
    <Page title={title} tabs={tabs} layout="narrow">
      <Suspense fallback={<Loading />}>
        <Content />
      </Suspense>
    </Page>
  );
}
