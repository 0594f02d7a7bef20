// A member's edits in one project. They outlive the page that shows them, and in localStorage the tab too.
import { useSyncExternalStore } from "react";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { newIdempotencyKey } from "../../sdk/react/idempotency.ts";
import { type Call, useCall, useRefresh } from "../../sdk/react/operations.ts";
import { Edit, isUnsaved, type Typed, type Version } from "./edit.ts";
import { isWithin, readVersion } from "./reading.ts";

const KEY_START = "foldwork.unsaved.1";

export class Edits {
  readonly #byPath = new Map<string, Edit>();
  readonly #listeners = new Set<() => void>();
  readonly #keyStart: string;
  readonly #call: Call;
  readonly #onSent: () => void;
  #changeCount = 0;

  constructor(keyStart: string, call: Call, onSent: () => void) {
    this.#keyStart = keyStart;
    this.#call = call;
    this.#onSent = onSent;
    addEventListener("beforeunload", (event) => {
      if (this.unsaved().length > 0) event.preventDefault();
    });
    for (const key of Object.keys(localStorage).filter((one) => one.startsWith(keyStart))) {
      const { path, ...typed }: Typed & { path: string } = JSON.parse(String(localStorage.getItem(key)));
      // A second tab's text for the same file stays stored, for the next visit.
      if (!this.#byPath.has(path)) void this.#add(path, typed, key).save();
    }
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  readonly changeCount = (): number => this.#changeCount;

  /** Goes on with an edit that is not saved yet, or else begins one. */
  open(path: string, base: Version): Edit {
    const edit = this.#byPath.get(path);
    if (edit && isUnsaved(edit.state)) return edit;
    return this.#add(path, { base, text: base.text ?? "" }, this.#keyStart + newIdempotencyKey());
  }

  unsaved(within = ""): [path: string, edit: Edit][] {
    return [...this.#byPath].filter(([path, { state }]) => isWithin(path, within) && isUnsaved(state));
  }

  /** Throws if something that was typed cannot be saved. */
  async save(within = ""): Promise<void> {
    for (const [, edit] of this.unsaved(within)) await edit.save();
    const [path] = this.unsaved(within)[0] ?? [];
    if (path) throw new Error(`What you typed in ${path} is not saved yet. Open that file first.`);
  }

  async drop(within = ""): Promise<void> {
    for (const [, edit] of this.unsaved(within)) await edit.drop();
  }

  #add(path: string, typed: Typed, key: string): Edit {
    const edit: Edit = new Edit(typed, {
      read: (known) => readVersion(this.#call, path, known),
      save: async (text, head) => {
        const saving = this.#call("drafts.save", { files: { [path]: text }, expectedHead: head ?? undefined });
        // One that seems to have failed may have landed.
        return (await saving.finally(this.#onSent)).sha;
      },
      onChange: () => {
        const { base, text, sent } = edit.state;
        try {
          if (isUnsaved(edit.state)) localStorage.setItem(key, JSON.stringify({ path, base, text, sent }));
          else localStorage.removeItem(key);
        } catch {
          // The storage is full. The text is still sent, and the browser still asks before the tab closes.
        }
        this.#changeCount++;
        for (const listener of this.#listeners) listener();
      },
    });
    this.#byPath.set(path, edit);
    return edit;
  }
}

const ALL = new Map<string, Edits>();

export function useEdits(): Edits {
  const keyStart = `${KEY_START}/${useAccess().caller?.id}/${useProjectId()}/`;
  const call = useCall();
  const refresh = useRefresh();
  const edits = ALL.get(keyStart) ?? new Edits(keyStart, call, () => void refresh("drafts.get"));
  ALL.set(keyStart, edits);
  return edits;
}

/** Renders again at each key, so keep it out of large components. */
export function useWatchedEdits(): Edits {
  const edits = useEdits();
  useSyncExternalStore(edits.subscribe, edits.changeCount);
  return edits;
}
