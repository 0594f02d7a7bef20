// For tests that load the objects without the Worker's handlers, and so have no project that could have triggers.
import { WorkerEntrypoint } from "cloudflare:workers";
import type { Answer } from "../../core/errors.ts";
import type { AlertDelivery } from "../../core/protocol/alerts.ts";

export class Operations extends WorkerEntrypoint {
  refsMoved() {
    return [];
  }
  runsFailed() {}
  async sendAlert(_projectId: string, _delivery: AlertDelivery): Promise<Answer<void>> {
    return { refusal: { code: "unavailable", message: "Nothing is sent here." } };
  }
}
