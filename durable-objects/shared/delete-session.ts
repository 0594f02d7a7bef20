import type { Placement } from "../../core/placement.ts";
import type { Env } from "../env.ts";

/** False for one that stays, since it is not archived. */
export async function deleteSession(
  project: Placement<Env>,
  id: string,
  { onlyIfArchived = false } = {},
): Promise<boolean> {
  const step = async (): Promise<boolean> => project.session(id).delete(onlyIfArchived);
  // The first ends in a reset of the session's object.
  return step().catch(step);
}
