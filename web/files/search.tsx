import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Empty, Link, Loaded, Loading, LoadMore } from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";
import { DRAFT } from "./reading.ts";

/** Of what comes before a match, which has to stay in view. */
const LEAD_MAX_CHARACTERS = 40;

function Marked({ text, query }: { text: string; query: string }): ReactNode {
  const line = text.trim();
  const at = line.toLowerCase().indexOf(query.toLowerCase());
  if (at < 0) return line;
  return (
    <>
      {at > LEAD_MAX_CHARACTERS && "…"}
      {line.slice(Math.max(0, at - LEAD_MAX_CHARACTERS), at)}
      <mark>{line.slice(at, at + query.length)}</mark>
      {line.slice(at + query.length)}
    </>
  );
}

export function Matches({ query, at }: { query: string; at: string | undefined }): ReactNode {
  const projectId = useProjectId();
  const list = useList("history.search", { query, ref: at ?? DRAFT }, { loadsAtLeast: 20 });
  const empty = (
    <Empty icon={SearchX} title="Nothing found">
      No line holds “{query}”. Try fewer words. Files over 1 MiB, and those that are not text, are not searched.
    </Empty>
  );
  return (
    <div className="files-scroll fw-stack">
      <Loaded query={list} empty={list.hasNextPage ? <Loading /> : empty}>
        {(matches) => (
          <>
            {Array.from(
              Map.groupBy(matches, ({ path }) => path),
              ([path, lines]) => (
                <section key={path} className="files-matches" aria-label={path}>
                  <h2 className="fw-mono fw-truncate">{path}</h2>
                  {lines.map(({ line, text }) => (
                    <Link
                      key={line}
                      className="fw-mono fw-truncate"
                      to={paths.file(projectId, path, { ref: at, line })}
                    >
                      <span className="fw-muted">{line}</span> <Marked text={text} query={query} />
                    </Link>
                  ))}
                </section>
              ),
            )}
            <LoadMore list={list} />
          </>
        )}
      </Loaded>
    </div>
  );
}
