import type { BuildProblem } from "../../core/protocol/build.ts";

/** Further problems are only counted, and a longer message is cut. */
const PROBLEMS_MAX_COUNT = 20;
const PROBLEM_MAX_CHARACTERS = 2000;

/** Lines and columns count from 1. */
export type Place = Omit<BuildProblem, "message">;

export class BuildFailure extends Error {
  readonly problems: BuildProblem[];

  constructor(problems: BuildProblem[]) {
    super("The project cannot be built.");
    this.problems = problems;
  }
}

export function fail(message: string, place?: Place): never {
  throw new BuildFailure([{ ...place, message }]);
}

export function failOn(problems: BuildProblem[]): void {
  if (problems.length > 0) throw new BuildFailure(problems);
}

export function boundProblems(problems: BuildProblem[]): BuildProblem[] {
  const shown = problems.slice(0, PROBLEMS_MAX_COUNT).map(({ message, ...place }) => ({
    ...place,
    message: message.length > PROBLEM_MAX_CHARACTERS ? `${message.slice(0, PROBLEM_MAX_CHARACTERS)}…` : message,
  }));
  const hidden = problems.length - shown.length;
  return hidden > 0 ? [...shown, { message: `And ${hidden} more. Fix these first.` }] : shown;
}
