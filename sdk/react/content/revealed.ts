/** Line ends and tabs show as what they are, and scripts and emoji need a joiner or a selector after a letter. */
const UNSEEN =
  /(?![\n\t]|\r\n|(?<=[^\p{ASCII}\p{DI}]\ufe0f?)\u200d|(?<=[^\p{ASCII}\p{DI}])(?:\u200c|\ufe0f))[\p{Cc}\p{DI}⟦]/gu;

/** For text that someone approves. A character that cannot be seen, or that reorders others, is given by its number. */
export const revealed = (text: string): string =>
  text.replace(UNSEEN, (one) => `⟦U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟧`);
