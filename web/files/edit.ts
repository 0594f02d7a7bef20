// What was typed into one file, on its way into the draft. It is kept in the browser until the draft has it, and it
// replaces only the text that it was typed over. Where the draft has another by now, the member chooses.
import { Refusal } from "../../core/errors.ts";
import { retryDelayMs } from "../../sdk/react/connection.ts";

/** After the last key. */
const SAVE_DELAY_MS = 700;

/** A file at one commit of the draft. `text` is null where it is gone, or is no text. */
export interface Version {
  head: string | null;
  text: string | null;
}

export interface Typed {
  base: Version;
  text: string;
  /** A save with no answer yet. It is repeated before a later text is sent, since it may have landed. */
  sent?: string;
}

export interface EditState extends Typed {
  error?: Error;
  /** What the draft has in place of `base`. */
  rival?: Version;
}

export interface EditPorts {
  read(known: Version): Promise<Version>;
  /** Gives the new head. */
  save(text: string, expectedHead: string | null): Promise<string>;
  onChange(): void;
}

export const isUnsaved = ({ base, text, sent }: Typed): boolean => sent !== undefined || text !== base.text;

export const mayPass = (error: unknown): boolean =>
  !(error instanceof Refusal) || ["unavailable", "internal", "over_limit"].includes(error.code);

export class Edit {
  state: EditState;
  readonly #ports: EditPorts;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #turn: Promise<void> = Promise.resolve();
  #failures = 0;

  constructor(typed: Typed, ports: EditPorts) {
    this.state = typed;
    this.#ports = ports;
  }

  type(text: string): void {
    this.#set({ text: text.toWellFormed() });
    this.#saveAfter(SAVE_DELAY_MS);
  }

  /** Ends when all is saved, or the state says why not. */
  save(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#inTurn(async () => {
      try {
        while (isUnsaved(this.state) && !this.state.rival) await this.#send();
        this.#failures = 0;
        this.#set({ error: undefined });
      } catch (error) {
        if (mayPass(error)) this.#saveAfter(retryDelayMs(this.#failures++));
        this.#set({ error: error as Error, sent: mayPass(error) ? this.state.sent : undefined });
      }
    });
  }

  /** Shows what the draft has now, unless something has been typed. */
  catchUp(): Promise<void> {
    return this.#inTurn(async () => {
      if (isUnsaved(this.state)) return;
      // If this fails, the next save finds the difference.
      const base = await this.#ports.read(this.state.base).catch(() => undefined);
      if (base && base.text !== null && !isUnsaved(this.state)) this.#set({ base, text: base.text });
    });
  }

  keepMine(): Promise<void> {
    this.#set({ base: this.state.rival ?? this.state.base, rival: undefined });
    return this.save();
  }

  drop(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#inTurn(async () => {
      const { head, text } = this.state.rival ?? this.state.base;
      const base = { head, text: text ?? "" };
      this.#set({ base, text: base.text, sent: undefined, rival: undefined, error: undefined });
    });
  }

  async #send(): Promise<void> {
    const { base, text, sent = text } = this.state;
    this.#set({ sent });
    try {
      this.#set({ base: { head: await this.#ports.save(sent, base.head), text: sent }, sent: undefined });
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "ref_moved")) throw error;
      const now = await this.#ports.read(base);
      if (now.head === base.head) throw error;
      const isKnown = [base.text, sent, this.state.text].includes(now.text);
      this.#set({ sent: undefined, ...(isKnown ? { base: now } : { rival: now }) });
    }
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    this.#turn = this.#turn.then(work);
    return this.#turn;
  }

  #saveAfter(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.save(), ms);
  }

  #set(changes: Partial<EditState>): void {
    this.state = { ...this.state, ...changes };
    this.#ports.onChange();
  }
}
