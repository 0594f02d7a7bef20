// Shows pushes, and opens their page. It has no `fetch` handler, so no answer of the server is ever cached.
import type { PushMessage } from "../core/push-message.ts";

interface Lasting {
  waitUntil(work: Promise<unknown>): void;
}

/** The part of its scope that is used. TypeScript's own types for it cannot be loaded beside the DOM's. */
declare const self: {
  registration: ServiceWorkerRegistration;
  clients: { openWindow(url: string): Promise<unknown> };
  skipWaiting(): Promise<void>;
  addEventListener(type: "install", listener: () => void): void;
  addEventListener(type: "push", listener: (event: Lasting & { data: { json(): PushMessage } }) => void): void;
  addEventListener(
    type: "notificationclick",
    listener: (event: Lasting & { notification: Notification }) => void,
  ): void;
};

self.addEventListener("install", () => void self.skipWaiting());

self.addEventListener("push", (event) => {
  const { title, body, tag, path } = event.data.json();
  event.waitUntil(self.registration.showNotification(title, { body, tag, icon: "/icon-192.png", data: { path } }));
});

// Never in place of an open page, which may hold something unsaved.
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(self.clients.openWindow(event.notification.data.path));
});
