import type { Duplex } from "node:stream";

/** Lines of JSON over a socket. What is sent before `flush` leaves in one write. */
export class Channel<Incoming, Outgoing> {
  readonly #socket: Duplex;
  #unsent = "";

  constructor(socket: Duplex, receive: (messages: Incoming[]) => void) {
    this.#socket = socket;
    let partial = "";
    socket.setEncoding("utf8").on("data", (chunk: string) => {
      const end = chunk.lastIndexOf("\n");
      if (end < 0) {
        partial += chunk;
        return;
      }
      const lines = (partial + chunk.slice(0, end)).split("\n");
      partial = chunk.slice(end + 1);
      try {
        receive(lines.map((line) => JSON.parse(line)));
      } catch (error) {
        socket.destroy(error as Error);
      }
    });
  }

  /** Tells whether this is the first message since the last flush. */
  queue(message: Outgoing): boolean {
    const isFirst = this.#unsent === "";
    this.#unsent += `${JSON.stringify(message)}\n`;
    return isFirst;
  }

  flush(): void {
    if (this.#unsent) this.#socket.write(this.#unsent);
    this.#unsent = "";
  }
}
