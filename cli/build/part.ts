/** What building one part gives. Paths are from the package's root. */
export interface Built {
  inputs: string[];
  /** In the order in which to publish them: a file comes after those that it imports. */
  outputs: Map<string, string | Uint8Array>;
}

export function combine(...parts: Built[]): Built {
  return {
    inputs: parts.flatMap(({ inputs }) => inputs),
    outputs: new Map(parts.flatMap(({ outputs }) => [...outputs])),
  };
}
