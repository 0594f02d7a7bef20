export const WORKFLOWS_FOLDER = ".work/workflows";

/** A workflow's first text. Its export name is made from the words of `title`. */
export function exampleWorkflow(title: string): { path: string; text: string } {
  const words =
    title
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  if (!/^[a-z]/.test(words.join(""))) throw new Error("Begin the name with a letter from A to Z.");
  const camel = words.map((word, index) => (index ? word.charAt(0).toUpperCase() + word.slice(1) : word)).join("");
  // One word alone may be a keyword, such as `delete`, and two may be what the file imports.
  const name = words.length === 1 || camel === "defineWorkflow" ? `${camel}Task` : camel;
  const text = `import { type BoundaryContext, defineWorkflow } from "foldwork/workflow";

// The form that starts a run is made from this type.
interface Input {
  /** Whom to greet. */
  name: string;
}

/** @displayname ${title.replaceAll("*/", "").trim()} */
export const ${name} = defineWorkflow(({ defineBoundary }) => ({
  // Each step's result is stored, and is the next step's input.
  steps: [
    defineBoundary({
      run: async ({ input }: BoundaryContext<Input>): Promise<{ message: string }> => {
        return { message: \`Hello, \${input.name}!\` };
      },
    }),
  ],
}));
`;
  return { path: `${WORKFLOWS_FOLDER}/${words.join("-")}.ts`, text };
}
