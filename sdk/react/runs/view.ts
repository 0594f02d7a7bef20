import { useCallback, useState } from "react";

/** A part's filters, as the fields of a URL's query. */
export type View = Record<string, string | undefined>;
export type ChangeView = (changes: View) => void;

export interface ViewProps {
  /** For a page that keeps the filters in its URL. Without these the part keeps them itself. */
  view?: View;
  onViewChange?: ChangeView;
}

export function useView({ view, onViewChange }: ViewProps): [View, ChangeView] {
  const [own, setOwn] = useState<View>({});
  const changeOwn = useCallback<ChangeView>((changes) => setOwn((before) => ({ ...before, ...changes })), []);
  return [view ?? own, onViewChange ?? changeOwn];
}

/** A URL can hold anything. */
export function choiceOf<Choice extends string>(
  choices: readonly Choice[],
  text: string | undefined,
): Choice | undefined {
  return choices.find((choice) => choice === text);
}
