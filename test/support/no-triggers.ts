// For tests that load the objects without the Worker's handlers, and so have no project that could have triggers.
import { WorkerEntrypoint } from "cloudflare:workers";

export class Operations extends WorkerEntrypoint {
  refsMoved() {
    return [];
  }
  runsFailed() {}
  sendAlert() {
    return { refusal: { code: "unavailable", message: "Nothing is sent here." } };
  }
}
