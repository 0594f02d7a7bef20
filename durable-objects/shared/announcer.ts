// Keeps another object's copy of a value current. What is sent is read off the state, so a late try sends what is true
// by then. A version is a time, and the receiver drops one that is not its newest.
import { messageOf } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { Turns } from "./turns.ts";

interface Sent {
  versionMs: number;
  /** Unset while a call is under way, since a reset would leave its outcome unknown. */
  digest?: string;
}

interface Route<Value> {
  name: string;
  /** What the receiver takes for granted before it has been told anything. */
  initial: Value;
  read(): Value;
  send(value: Value, versionMs: number): Promise<void>;
}

const digestOf = (value: unknown): string => sha256Hex(JSON.stringify(value));

export class Announcer<Value> {
  readonly #kv: SyncKvStorage;
  readonly #route: Route<Value>;
  readonly #key: string;
  readonly #turns = new Turns();
  #sent: Sent;
  #isBusy = false;

  constructor(kv: SyncKvStorage, route: Route<Value>) {
    this.#kv = kv;
    this.#route = route;
    this.#key = `announced ${route.name}`;
    this.#sent = kv.get<Sent>(this.#key) ?? { versionMs: 0, digest: digestOf(route.initial) };
  }

  /** While it is, the object must keep an alarm. */
  get isDue(): boolean {
    return digestOf(this.#route.read()) !== this.#sent.digest;
  }

  send(): Promise<void> {
    return this.#turns.take("", async () => {
      if (!this.isDue) return;
      const value = this.#route.read();
      const versionMs = Math.max(Date.now(), this.#sent.versionMs + 1);
      this.#store({ versionMs });
      await this.#route.send(value, versionMs);
      this.#store({ versionMs, digest: digestOf(value) });
    });
  }

  /** What fails is left for the alarm. */
  async sendSoon(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      while (this.isDue) await this.send();
    } catch (error) {
      console.error(`The inbox will be told later of ${this.#route.name}: ${messageOf(error)}`);
    }
    this.#isBusy = false;
  }

  #store(sent: Sent): void {
    this.#kv.put(this.#key, sent);
    this.#sent = sent;
  }
}
