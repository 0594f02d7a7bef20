import type { SessionInfo } from "../../core/sessions/state.ts";

export const SENDER = { kind: "member", id: "mem_1" } as const;

export const SESSION: SessionInfo = {
  id: "ses_1",
  title: "",
  agent: "a",
  model: null,
  effort: null,
  branch: "work/ses_1",
  baseSha: null,
  workspace: { reach: "shared", originId: "ses_1" },
  isArchived: false,
  forkedFrom: null,
  source: { kind: "api" },
  parentId: null,
  rootId: "ses_1",
  ancestors: [],
  isReadOnly: false,
  createdBy: SENDER,
  createdAt: "2027-01-01T00:00:00.000Z",
};
