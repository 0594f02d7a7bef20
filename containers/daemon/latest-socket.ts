import type { WebSocket } from "ws";

/** An object opens a new socket whenever it doubts the old one. Only the latest counts, and there may be none. */
export class LatestSocket {
  #socket: WebSocket | undefined;

  get isOpen(): boolean {
    return this.#socket !== undefined;
  }

  replace(socket: WebSocket, receive: (text: string) => void): void {
    this.#socket?.terminate();
    this.#socket = socket;
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      if (this.#socket === socket) this.#socket = undefined;
    });
    socket.on("message", (data) => {
      // Work that arrives after the next greeting would run under a lease that the object has given up.
      if (this.#socket === socket) receive(data.toString());
    });
  }

  send(text: string): void {
    this.#socket?.send(text);
  }
}
