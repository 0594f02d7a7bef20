import "./palette.css";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useState } from "react";
import { Dialog, useNavigate } from "../../sdk/react/kit/index.ts";
import { type Entry, useEntries } from "./entries.ts";

const SHOWN_MAX_COUNT = 50;

export default function Palette({ onClose }: { onClose(): void }): ReactNode {
  const id = useId();
  const navigate = useNavigate();
  const [query, setQuery] = useState("");
  const [place, setPlace] = useState(0);
  const entries = useEntries(query.trim()).slice(0, SHOWN_MAX_COUNT);
  const chosen = Math.min(place, entries.length - 1);
  useEffect(() => {
    document.getElementById(`${id}-${chosen}`)?.scrollIntoView({ block: "nearest" });
  }, [id, chosen]);

  function take({ effect }: Entry): void {
    onClose();
    if (typeof effect === "string") navigate(effect);
    else effect();
  }

  function onKey(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const entry = entries[chosen];
    if (!entry || event.nativeEvent.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) setPlace((chosen + step + entries.length) % entries.length);
    else take(entry);
  }

  return (
    <Dialog title="Search" onClose={onClose}>
      <input
        className="palette-query"
        role="combobox"
        aria-label="Search"
        aria-expanded={entries.length > 0}
        aria-controls={id}
        aria-activedescendant={entries.length > 0 ? `${id}-${chosen}` : undefined}
        placeholder="Go to a page, a workflow, a file or a run’s id…"
        value={query}
        onKeyDown={onKey}
        onChange={({ target }) => {
          setQuery(target.value);
          setPlace(0);
        }}
      />
      <div id={id} className="palette-entries" role="listbox" aria-label="Results" hidden={entries.length === 0}>
        {entries.map((entry, index) => (
          <button
            key={`${entry.title} ${entry.effect}`}
            id={`${id}-${index}`}
            type="button"
            role="option"
            tabIndex={index === chosen ? 0 : -1}
            aria-selected={index === chosen}
            onPointerMove={() => setPlace(index)}
            onClick={() => take(entry)}
          >
            <entry.icon />
            <span className="fw-grow fw-truncate">{entry.title}</span>
            <span className="fw-muted fw-truncate">{entry.detail}</span>
          </button>
        ))}
      </div>
      {entries.length === 0 && <p className="palette-none fw-muted">Nothing has that name. Try fewer words.</p>}
    </Dialog>
  );
}
