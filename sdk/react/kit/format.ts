// Numbers and times as people read them, in the browser's language where it has a form for them.

export const formatCount = (count: number): string => count.toLocaleString();

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${ms < 10 ? Math.round(ms * 10) / 10 : Math.round(ms)} ms`;
  if (ms < 59_950) return `${Math.round(ms / 100) / 10} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${Math.floor(minutes / 1440)} d ${Math.floor((minutes % 1440) / 60)} h`;
}

export function formatUsd(usd: number): string {
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: usd < 1 ? 4 : 2 });
}

const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const formatTime = (atMs: number): string => EXACT.format(atMs);

export function formatRelative(atMs: number, nowMs: number): string {
  const minutes = Math.trunc((atMs - nowMs) / 60_000);
  if (minutes === 0) return atMs - nowMs > 5000 ? "in under a minute" : "just now";
  if (Math.abs(minutes) < 60) return RELATIVE.format(minutes, "minute");
  // Rounded down, a wait of two days would read as one from its first second.
  const hours = Math.round(minutes / 60);
  if (hours > 0 && hours < 48) return RELATIVE.format(hours, "hour");
  if (hours > 0 && hours < 14 * 24) return RELATIVE.format(Math.round(hours / 24), "day");
  if (Math.abs(minutes) < 1440) return RELATIVE.format(Math.trunc(minutes / 60), "hour");
  return Math.abs(minutes) < 14 * 1440 ? RELATIVE.format(Math.trunc(minutes / 1440), "day") : DAY.format(atMs);
}

export const shortSha = (sha: string): string => sha.slice(0, 7);

export { humanize } from "../../../core/words.ts";

export const classes = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(" ");
