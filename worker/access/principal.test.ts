import { expect, onTestFinished, test, vi } from "vitest";
import { ACCESS_CACHE_MS } from "../../core/limits.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { principalOfTokenValue } from "./principal.ts";

test("an isolate that was not told of a change forgets within the time, also what it worked out late from old roles", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let isRevoked = false;
  let permissions = ["runs:read"];
  const token = { id: "tok", roles: ["reader"], grants: {}, externalUserId: null, expiresAt: null };
  const project = {
    projectId: "prj",
    routing: { organizationId: "org" },
    project: () => ({ useToken: async () => (isRevoked ? undefined : token) }),
    repository: () => ({ roles: async () => ({ value: [{ slug: "reader", role: { permissions } }] }) }),
  } as unknown as ProjectHandle;
  const held = async (value: string) => (await principalOfTokenValue(project, value))?.access.permissions.size;

  expect(await held("early")).toBe(1);
  permissions = [];
  vi.advanceTimersByTime(ACCESS_CACHE_MS - 1);
  expect(await held("late")).toBe(1);
  vi.advanceTimersByTime(1);
  expect(await held("late")).toBe(0);
  isRevoked = true;
  vi.advanceTimersByTime(ACCESS_CACHE_MS);
  expect(await held("late")).toBeUndefined();
});
