// Every operation of the API as a hook, by its name: `useOperation("runs.get", { runId })`.
import {
  keepPreviousData,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { use, useCallback, useEffect } from "react";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { Page } from "../../core/operations/contract.ts";
import type { InputOf, Operations, OutputOf } from "../../core/operations/index.ts";
import type { CallOptions } from "../client/client.ts";
import { ROUTES } from "../client/routes.ts";
import { ProjectContext, useFoldwork } from "./context.ts";

export type OperationName = {
  [Group in keyof Operations]: `${Group}.${keyof Operations[Group] & string}`;
}[keyof Operations];

type Named<Name> = Name extends `${infer Group extends keyof Operations}.${infer Action}`
  ? Operations[Group][Action & keyof Operations[Group]]
  : never;

export type Input<Name> = Omit<InputOf<Named<Name>>, "projectId"> & { projectId?: string };
export type Output<Name> = OutputOf<Named<Name>>;
export type ItemOf<Name> = Output<Name> extends { items: (infer Item)[] } ? Item : never;
export type ListName = { [Name in OperationName]: Output<Name> extends Page<unknown> ? Name : never }[OperationName];

export type Call = <Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  options?: CallOptions,
) => Promise<Output<Name>>;

export function useCall(): Call {
  const { client } = useFoldwork();
  const projectId = use(ProjectContext);
  return useCallback(
    (name, input, options) => {
      const [group = "", action = ""] = name.split(".");
      const method = Reflect.get(Reflect.get(client, group), action);
      return method(ROUTES[name]?.path.includes(":projectId") ? { projectId, ...input } : input, options);
    },
    [client, projectId],
  );
}

export interface QueryOptions {
  /** Goes on showing the last input's answer until the new one is there. */
  keepsPrevious?: boolean;
  /** For what cannot change, such as a commit. */
  isImmutable?: boolean;
}

function settingsOf({ keepsPrevious, isImmutable }: QueryOptions): object {
  return { ...(keepsPrevious && { placeholderData: keepPreviousData }), ...(isImmutable && { staleTime: "static" }) };
}

/** With a null input it asks nothing. */
export function useOperation<Name extends OperationName>(
  name: Name,
  input: Input<Name> | null,
  options: QueryOptions = {},
): UseQueryResult<Output<Name>> {
  const call = useCall();
  return useQuery({
    queryKey: [name, use(ProjectContext), input],
    queryFn: ({ signal }) => call(name, input as Input<Name>, { signal }),
    enabled: input !== null,
    ...settingsOf(options),
  });
}

const itemsOf = <Item>({ pages }: { pages: Page<Item>[] }): Item[] => pages.flatMap(({ items }) => items);

/**
 * Its `data` is the items of the pages so far. With `loadsAll` it goes on to the last page by itself, and with
 * `loadsAtLeast` until it has that many, for a list whose pages may be short or empty.
 */
export function useList<Name extends ListName>(
  name: Name,
  input: Input<Name> | null,
  { loadsAll = false, loadsAtLeast = 0, ...options }: QueryOptions & { loadsAll?: boolean; loadsAtLeast?: number } = {},
): UseInfiniteQueryResult<ItemOf<Name>[]> {
  const call = useCall();
  const list = useInfiniteQuery({
    queryKey: [name, use(ProjectContext), input, { loadsAll }],
    queryFn: ({ pageParam: cursor, signal }) => {
      const page = { ...(loadsAll && { limit: PAGE_MAX_ITEMS }), ...input, cursor };
      return call(name, page as object as Input<Name>, { signal }) as Promise<Page<ItemOf<Name>>>;
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ nextCursor }) => nextCursor,
    select: itemsOf,
    enabled: input !== null,
    ...settingsOf(options),
  });
  const { fetchNextPage, dataUpdatedAt } = list;
  const wantsMore = loadsAll || Number(list.data?.length) < loadsAtLeast;
  const goesOn = wantsMore && list.hasNextPage && !list.isFetching && !list.isError;
  // biome-ignore lint/correctness/useExhaustiveDependencies: A page can come so fast that no render sees it being fetched.
  useEffect(() => {
    if (goesOn) void fetchNextPage();
  }, [goesOn, fetchNextPage, dataUpdatedAt]);
  return list;
}

/** Loads again what is shown of these operations, or with none of all. */
export function useRefresh(): (...names: OperationName[]) => Promise<void> {
  const queries = useQueryClient();
  return useCallback(
    (...names) =>
      queries.invalidateQueries({
        predicate: ({ queryKey }) => names.length === 0 || names.includes(queryKey[0] as OperationName),
      }),
    [queries],
  );
}

/** Work that changes something. What is shown is loaded again afterwards, even if it failed, since a part may have been done. */
export function useAction<Value, Argument = void>(
  work: (argument: Argument) => Promise<Value>,
  { refreshes }: { refreshes?: OperationName[] } = {},
): UseMutationResult<Value, Error, Argument> {
  const refresh = useRefresh();
  return useMutation({
    mutationFn: (argument: Argument) => work(argument),
    onSettled: () => {
      if (refreshes?.length !== 0) void refresh(...(refreshes ?? []));
    },
  });
}
