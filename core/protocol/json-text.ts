import * as z from "zod";

function isCompactJson(text: string): boolean {
  try {
    JSON.parse(text);
    return !/[\t\n]/.test(text);
  } catch {
    return false;
  }
}

/** JSON on one line and without tabs, as the journal and history need it. */
export const CompactJson = z.string().refine(isCompactJson);
