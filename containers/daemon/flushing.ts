// Messages gather while the daemon handles one event, and leave together at its end. The two events that every step
// causes flush by hand, which is quicker than waiting for a microtask; all others rely on one.

interface Flushable {
  flush(): void;
}

const pending: Flushable[] = [];
let isInTurn = false;

export function afterTurn(buffer: Flushable): void {
  if (!isInTurn && pending.length === 0) queueMicrotask(flushAll);
  if (!pending.includes(buffer)) pending.push(buffer);
}

export function inTurn(handle: () => void): void {
  isInTurn = true;
  try {
    handle();
  } finally {
    isInTurn = false;
    flushAll();
  }
}

function flushAll(): void {
  while (pending.length > 0) pending.pop()?.flush();
}
