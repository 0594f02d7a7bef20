// A save replaces a whole setting, so one that is made from an old view of it would undo what others did since.
import { Pencil } from "lucide-react";
import { type ReactNode, useState } from "react";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { Page } from "../../core/operations/contract.ts";
import { paginate } from "../../sdk/client/client.ts";
import { ActionButton, FormDialog } from "../../sdk/react/kit/index.ts";
import type { Call, Input, ItemOf, ListName } from "../../sdk/react/operations.ts";

/** In the whole list as it is now, of which a page may show only an old part. */
export async function findNow<Name extends ListName>(
  call: Call,
  name: Name,
  isIt: (item: ItemOf<Name>) => boolean,
): Promise<ItemOf<Name> | undefined> {
  const list = (page: { cursor?: string; limit: number }): Promise<Page<ItemOf<Name>>> =>
    call(name, page as object as Input<Name>) as Promise<Page<ItemOf<Name>>>;
  for await (const item of paginate(list, { limit: PAGE_MAX_ITEMS })) if (isIt(item)) return item;
  return undefined;
}

export interface ChangeButtonProps<Value> {
  title: string;
  submitLabel?: string;
  isWide?: boolean;
  /** Called when the form opens, and again before it is saved. */
  load(): Promise<Value | undefined>;
  children(value: Value): ReactNode;
  onSubmit(fields: FormData, value: Value): Promise<unknown>;
}

export function ChangeButton<Value>({ load, children, onSubmit, ...dialog }: ChangeButtonProps<Value>): ReactNode {
  const [opened, setOpened] = useState<Value>();

  async function open(): Promise<void> {
    const value = await load();
    if (value === undefined) throw new Error("Someone has removed it.");
    setOpened(value);
  }

  async function save(fields: FormData, value: Value): Promise<unknown> {
    if (JSON.stringify(await load()) === JSON.stringify(value)) return onSubmit(fields, value);
    throw new Error("Someone changed this while the form was open, so nothing was saved. Close it and open it again.");
  }

  return (
    <>
      <ActionButton tone="quiet" isSmall icon={Pencil} label={dialog.title} action={open} />
      {opened !== undefined && (
        <FormDialog
          submitLabel="Save"
          {...dialog}
          onClose={() => setOpened(undefined)}
          onSubmit={(fields) => save(fields, opened)}
        >
          {children(opened)}
        </FormDialog>
      )}
    </>
  );
}
