import { MutationCache, QueryCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, useEffect, useMemo, useSyncExternalStore } from "react";
import { createClient } from "../client/client.ts";
import { Connection, hasCode, isUnavailable, retryDelayMs } from "./connection.ts";
import { FoldworkContext, ProjectContext, useFoldwork } from "./context.ts";
import { Toasts } from "./kit/toast.tsx";

export interface FoldworkProviderProps {
  url: string;
  /** null in a page of the server's own origin, which has the sign-in's cookie. */
  token: string | null;
  projectId?: string;
  navigate?: (path: string) => void;
  /** The token or the sign-in is no longer good. */
  onUnauthenticated?: () => void;
  children: ReactNode;
}

function createQueries(onUnauthenticated: (() => void) | undefined): QueryClient {
  const onError = (error: Error): void => {
    if (hasCode(error, "unauthenticated")) onUnauthenticated?.();
  };
  return new QueryClient({
    queryCache: new QueryCache({ onError }),
    mutationCache: new MutationCache({ onError }),
    defaultOptions: {
      // A browser that is offline can still reach a server on its own machine.
      queries: {
        retry: (_, error) => isUnavailable(error),
        retryDelay: retryDelayMs,
        networkMode: "always",
        staleTime: 1000,
      },
      mutations: { networkMode: "always" },
    },
  });
}

export function FoldworkProvider(props: FoldworkProviderProps): ReactNode {
  const { url, token, projectId, navigate, onUnauthenticated, children } = props;
  // biome-ignore lint/correctness/useExhaustiveDependencies: One caller's answers must never show to the next.
  const { queries, ...parts } = useMemo(
    () => ({
      client: createClient({ url, token }),
      connection: new Connection(),
      queries: createQueries(onUnauthenticated),
    }),
    [url, token],
  );
  const { client, connection } = parts;
  useEffect(() => {
    const cache = queries.getQueryCache();
    const stopWatching = cache.subscribe(({ query }) =>
      connection.report(query, query.state.fetchStatus !== "idle" && isUnavailable(query.state.fetchFailureReason)),
    );
    // Anything may have changed meanwhile.
    const stopRefreshing = connection.subscribe(
      () => connection.isUp() && void queries.invalidateQueries({}, { cancelRefetch: false }),
    );
    return () => {
      stopWatching();
      stopRefreshing();
    };
  }, [queries, connection]);
  const foldwork = useMemo(() => ({ url, client, connection, navigate }), [url, client, connection, navigate]);
  return (
    <QueryClientProvider client={queries}>
      <FoldworkContext value={foldwork}>
        <ProjectContext value={projectId}>
          <Toasts key={token}>{children}</Toasts>
        </ProjectContext>
      </FoldworkContext>
    </QueryClientProvider>
  );
}

export function useIsConnected(): boolean {
  const { connection } = useFoldwork();
  return useSyncExternalStore(connection.subscribe, connection.isUp, () => true);
}
