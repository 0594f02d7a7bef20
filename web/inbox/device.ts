// This browser's subscription. The server ends it with the sign-in, so the browser remembers who wanted pushes here,
// and under which sign-in, to subscribe again at that member's next.
import type { Call } from "../../sdk/react/operations.ts";

const wishOf = async (call: Call): Promise<string> => `foldwork pushes for ${(await call("members.me", {})).id}`;

export const canPush = (): boolean => "serviceWorker" in navigator && "PushManager" in window;

async function currentSubscription(): Promise<PushSubscription | null | undefined> {
  return canPush() ? (await navigator.serviceWorker.getRegistration())?.pushManager.getSubscription() : undefined;
}

/** As the server lists it. Null with no subscription. */
export async function ownEndpointSha256(): Promise<string | null> {
  const subscription = await currentSubscription();
  if (!subscription) return null;
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(subscription.endpoint));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Those that others' user agents also name come last. */
const BROWSERS = { Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = { iPhone: "iPhone", iPad: "iPad", Android: "Android", Mac: "Mac", Windows: "Windows", Linux: "Linux" };

function nameAmong(names: Record<string, string>): string | undefined {
  return Object.entries(names).find(([mark]) => navigator.userAgent.includes(mark))?.[1];
}

async function subscribe(call: Call): Promise<void> {
  const { applicationServerKey, signInId } = await call("pushSubscriptions.key", {});
  await navigator.serviceWorker.register("/service-worker.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  const options = { userVisibleOnly: true, applicationServerKey };
  const subscription = await pushManager.subscribe(options).catch(async (error: Error) => {
    // It has one with another key, as after a server at this address was set up anew.
    if (error.name !== "InvalidStateError") throw new Error(`The browser could not subscribe: ${error.message}`);
    await (await pushManager.getSubscription())?.unsubscribe();
    return pushManager.subscribe(options);
  });
  const { p256dh = "", auth = "" } = subscription.toJSON().keys ?? {};
  const name = `${nameAmong(BROWSERS) ?? "A browser"} on ${nameAmong(SYSTEMS) ?? "a device"}`;
  await call("pushSubscriptions.add", { name, endpoint: subscription.endpoint, keys: { p256dh, auth } });
  localStorage.setItem(await wishOf(call), signInId);
}

export async function turnOnPushes(call: Call): Promise<void> {
  // First, since Safari asks only straight after a tap.
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("The browser blocks notifications from this site. Allow them in its settings, and try again.");
  await subscribe(call);
}

/** The browser's own subscription stays, since the person's other organizations share it. */
export async function turnOffPushes(call: Call, subscriptionId: string): Promise<void> {
  localStorage.removeItem(await wishOf(call));
  await call("pushSubscriptions.delete", { subscriptionId });
}

export async function resumePushes(call: Call): Promise<void> {
  const wishedAt = localStorage.getItem(await wishOf(call));
  if (wishedAt && wishedAt !== (await call("pushSubscriptions.key", {})).signInId) await subscribe(call);
}
