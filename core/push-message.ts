/** What the server encrypts for a device, and its service worker shows. */
export interface PushMessage {
  title: string;
  body: string;
  /** Of the console. */
  path: string;
  /** A message that is delivered twice replaces itself. */
  tag: string;
}
