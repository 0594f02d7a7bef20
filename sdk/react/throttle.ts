import { useCallback, useEffect, useRef } from "react";

/** Does the work at once. Asked again meanwhile, it does it once more, `gapMs` after the first has ended. */
export function useThrottled(work: () => unknown, gapMs: number): () => void {
  const state = useRef({ work, gapMs, isBusy: false, isDue: false }).current;
  useEffect(() => {
    state.work = work;
    state.gapMs = gapMs;
    return () => {
      state.work = (): void => {};
    };
  });
  return useCallback(async () => {
    state.isDue = true;
    if (state.isBusy) return;
    state.isBusy = true;
    try {
      while (state.isDue) {
        state.isDue = false;
        await state.work();
        await new Promise((resolve) => setTimeout(resolve, state.gapMs));
      }
    } finally {
      state.isBusy = false;
    }
  }, [state]);
}
