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
}
