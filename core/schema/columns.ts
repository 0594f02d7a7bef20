import { customType } from "drizzle-orm/pg-core";

/** Ids sort by time only when they are compared as bytes. */
export const identifier = customType<{ data: string }>({ dataType: () => 'text COLLATE "C"' });
