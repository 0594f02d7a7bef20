export type Theme = "system" | "light" | "dark";

const KEY = "foldwork.theme";

export const savedTheme = (): Theme => (localStorage.getItem(KEY) as Theme | null) ?? "system";

export function applySavedTheme(): void {
  const theme = savedTheme();
  document.documentElement.style.colorScheme = theme === "system" ? "" : theme;
}

export function chooseTheme(theme: Theme): void {
  localStorage.setItem(KEY, theme);
  applySavedTheme();
  SYSTEM_IS_DARK.dispatchEvent(new Event("change"));
}

const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

export const isDark = (): boolean => (savedTheme() === "system" ? SYSTEM_IS_DARK.matches : savedTheme() === "dark");

/** For what CSS cannot colour. Choosing a theme counts as a change of the system's. */
export function watchTheme(listener: () => void): () => void {
  SYSTEM_IS_DARK.addEventListener("change", listener);
  return () => SYSTEM_IS_DARK.removeEventListener("change", listener);
}
