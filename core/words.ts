/** `waitingForCap` and `rolled_back` as words. */
export function humanize(name: string): string {
  return capitalize(
    name
      .replace(/([a-z\d])([A-Z])/g, "$1 $2")
      .replace(/[_-]+/g, " ")
      .toLowerCase(),
  );
}

export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
