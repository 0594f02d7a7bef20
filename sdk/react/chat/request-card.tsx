import "./request.css";
import { KeyRound, type LucideIcon, MessageCircleQuestion, Plug, ShieldCheck } from "lucide-react";
import { lazy, type ReactNode, Suspense, useId, useState } from "react";
import { describeNeed, NEEDS } from "../../../core/access/need.ts";
import type { Permission } from "../../../core/access/permissions.ts";
import type { AskResponse } from "../../../core/sessions/items.ts";
import type { SessionRequest } from "../../../core/sessions/state.ts";
import { type Access, useAccess } from "../access.ts";
import { revealed } from "../content/revealed.ts";
import { Badge, Button, ErrorNote, Loading, TextField, type Tone } from "../kit/index.ts";
import { useAction } from "../operations.ts";
import { useCommand } from "./command.ts";
import { Dialogs } from "./dialogs.tsx";
import { AgentMarkdown } from "./links.tsx";

const Connector = lazy(() => import("./connector-answer.tsx"));

export interface RequestCardProps {
  sessionId: string;
  request: SessionRequest;
  /** For someone who may read the session, and not command it. */
  isReadOnly?: boolean;
  onAnswered?(): void;
}

export interface Answering {
  request: SessionRequest;
  /** The answer that is on its way. */
  sending: AskResponse | undefined;
  error: Error | null;
  answer(response: AskResponse): void;
}

const isConsent = ({ kind, call }: SessionRequest): boolean =>
  kind === "approval" && Boolean(call?.needs.some(({ need, callerId }) => need === "member" && callerId));

function headingOf(request: SessionRequest): [title: string, icon: LucideIcon] {
  const connector = request.call?.connector;
  if (connector) return [`${connector.name} (${connector.host}) asks`, Plug];
  if (request.kind === "question") return ["The agent asks", MessageCircleQuestion];
  return isConsent(request) ? ["The agent asks for your consent", KeyRound] : ["The agent needs approval", ShieldCheck];
}

export function outcomeOf({ response }: Pick<SessionRequest, "response">): [words: string, tone: Tone] {
  if (!response) return ["Not answered", "neutral"];
  if (response.approved !== undefined) return response.approved ? ["Approved", "success"] : ["Denied", "danger"];
  return response.action === "decline" || response.action === "cancel"
    ? ["Declined", "neutral"]
    : ["Answered", "success"];
}

/** As far as a page can tell. The server checks the rest. */
function whyBarred({ call }: SessionRequest, { caller, can }: Access): string | undefined {
  const needs = (caller && call?.needs) || [];
  if (needs.some(({ callerId }) => callerId && callerId !== caller?.id))
    return "Only the member whose credentials these are can answer.";
  const lacking = needs.find(({ need }) => !Object.hasOwn(NEEDS, need) && !can(need as Permission));
  return lacking && `To answer this takes ${describeNeed(lacking.need)}, which you do not have.`;
}

function Approval({ request, sending, answer }: Answering): ReactNode {
  const [reason, setReason] = useState("");
  return (
    <div className="fw-row fw-request-answer">
      <TextField
        label="Why not, if you deny it"
        isLabelHidden
        placeholder="Why not, if you deny it"
        value={reason}
        onChange={({ target }) => setReason(target.value)}
      />
      <Button
        isBusy={sending?.approved === false}
        onClick={() => answer({ approved: false, text: reason.trim() || undefined })}
      >
        Deny
      </Button>
      <Button
        tone="primary"
        isBusy={sending?.approved}
        // The second half of a double click can land on the next request, which nobody has read.
        onClick={({ detail }) => detail > 1 || answer({ approved: true })}
      >
        {isConsent(request) ? "Allow" : "Approve"}
      </Button>
    </div>
  );
}

function Question({ request: { options = [] }, sending, answer }: Answering): ReactNode {
  const [text, setText] = useState("");
  const label = options.length > 0 ? "Or answer in your own words" : "Your answer";
  return (
    <>
      {options.length > 0 && (
        <div className="fw-row fw-request-options">
          {[...new Set(options)].map((option) => (
            <Button key={option} isBusy={sending?.text === option} onClick={() => answer({ text: option })}>
              {option}
            </Button>
          ))}
        </div>
      )}
      <form
        className="fw-row fw-request-answer"
        onSubmit={(event) => {
          event.preventDefault();
          answer({ text });
        }}
      >
        <TextField
          label={label}
          isLabelHidden
          placeholder={label}
          required
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <Button type="submit" tone="primary" isBusy={sending?.text === text}>
          Answer
        </Button>
      </form>
    </>
  );
}

function Card({ sessionId, request, isReadOnly, onAnswered }: RequestCardProps): ReactNode {
  const command = useCommand(sessionId);
  const titleId = useId();
  const responding = useAction((response: AskResponse) =>
    command({ type: "respond", requestId: request.id, response }).then(() => onAnswered?.()),
  );
  const access = useAccess();
  const barred = isReadOnly ? "You can read this chat, and not answer in it." : whyBarred(request, access);
  const [title, Icon] = headingOf(request);
  const response = request.response ?? (responding.isSuccess ? responding.variables : null);
  const isPending = request.status === "pending" && !response;
  const [outcome, tone] = outcomeOf({ response });
  const Answer = request.call?.connector ? Connector : request.kind === "approval" ? Approval : Question;
  return (
    <section className="fw fw-request" aria-labelledby={titleId} data-pending={isPending || undefined}>
      <Dialogs>
        <header>
          <Icon />
          <strong id={titleId} className="fw-grow">
            {title}
          </strong>
          {!isPending && <Badge tone={tone}>{outcome}</Badge>}
        </header>
        {Answer === Question ? (
          <AgentMarkdown text={request.text} />
        ) : (
          // What is approved is this very text, so none of it is taken for markup, folded or cut.
          <p className="fw-request-text">{revealed(request.text)}</p>
        )}
        {response?.text && <p className="fw-request-text fw-muted">Answer: {response.text}</p>}
        {isPending && barred && <p className="fw-muted">{barred}</p>}
        {isPending && !barred && (
          <Suspense fallback={<Loading />}>
            <Answer
              error={responding.error}
              request={request}
              sending={responding.isPending ? responding.variables : undefined}
              answer={(given) => responding.isPending || responding.mutate(given)}
            />
          </Suspense>
        )}
        {isPending && <ErrorNote error={responding.error} />}
      </Dialogs>
    </section>
  );
}

/** A session's question or approval, with the means to answer it. */
export function RequestCard(props: RequestCardProps): ReactNode {
  // What was typed or answered for one request must never pass to the next.
  return <Card key={`${props.sessionId} ${props.request.id}`} {...props} />;
}
