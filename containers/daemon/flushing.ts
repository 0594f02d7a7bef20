// Messages gather while the daemon handles one event, and leave together at its end. The two events that every step
// causes flush by hand, which is quicker than waiting for a microtask; all others rely on one.

interface Flushable {
  flush(): void;
}

const pending = new Set<Flushable>();
let isInTurn = false;

export function afterTurn(buffer: Flushable): void {
  if (!isInTurn && pending.size === 0) queueMicrotask(flushAll);
  pending.add(buffer);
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
  for (const buffer of pending) buffer.flush();
  pending.clear();
}
