import { type BoundaryContext, defineWorkflow, trigger } from "foldwork/workflow";

// This type is the tool's input schema, and its comments are what an MCP client reads.
interface Person {
  /** The name of the person to greet. */
  name: string;
  /** The language of the greeting. English by default. */
  language?: "en" | "es" | "fr";
}

const HELLO = { en: "Hello", es: "Hola", fr: "Bonjour" };

/** @displayname Greet someone */
export const greet = defineWorkflow(({ defineBoundary }) => ({
  triggers: [trigger("tool", { description: "Greet a person by name.", readOnly: true })],
  steps: [
    /** @displayname Write the greeting */
    defineBoundary({
      run: async ({ input }: BoundaryContext<Person>): Promise<{ greeting: string }> => ({
        greeting: `${HELLO[input.language ?? "en"]}, ${input.name}!`,
      }),
    }),
  ],
}));
