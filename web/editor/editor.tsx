// Load it with `lazy`. It fills its parent, and scrolls by itself.
import "../../sdk/react/content/code.css";
import "./editor.css";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, defineLanguageFacet, indentUnit, Language, syntaxHighlighting } from "@codemirror/language";
import { openSearchPanel, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { type ReactNode, type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import { HIGHLIGHTER } from "../../sdk/react/content/colours.tsx";
import { loadParser } from "../../sdk/react/content/languages.ts";
import { afterChanges, type LineEnds, putTogether, takeApart } from "./line-ends.ts";

export interface EditorHandle {
  find(): void;
}

export interface EditorProps {
  /** Chooses the language. */
  path: string;
  /** Another text than the last that `onChange` gave replaces what is shown. */
  text: string;
  /** Gets the whole text, with the byte-order mark and the line ends that it had. Without it, nothing can be typed. */
  onChange?(text: string): void;
  /** Where the cursor goes. */
  line?: number;
  ref?: Ref<EditorHandle>;
}

/** React may render a text this many keys late, and it must not be taken for a new one. */
const ECHOES_MAX_COUNT = 20;

const LINE_ENDS = StateField.define<LineEnds>({
  create: () => takeApart("").lineEnds,
  update: (ends, { docChanged, startState, changes }) =>
    docChanged ? afterChanges(ends, startState.doc, changes) : ends,
});

function stateOf(path: string, text: string, isReadOnly: boolean, onChange: (text: string) => void): EditorState {
  const { body, lineEnds } = takeApart(text);
  const extensions: Extension = [
    LINE_ENDS.init(() => lineEnds),
    EditorView.cspNonce.of(document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce ?? ""),
    EditorView.contentAttributes.of({ "aria-label": `Text of ${path}`, tabindex: "0" }),
    EditorState.readOnly.of(isReadOnly),
    /\.(md|markdown|txt)$/i.test(path) ? EditorView.lineWrapping : [],
    indentUnit.of(/^\t/m.test(body) ? "\t" : "  "),
    [lineNumbers(), highlightActiveLine(), highlightActiveLineGutter(), highlightSpecialChars(), bracketMatching()],
    [history(), search({ top: true }), syntaxHighlighting(HIGHLIGHTER)],
    keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
    EditorView.updateListener.of(
      ({ docChanged, state }) => docChanged && onChange(putTogether(state.doc, state.field(LINE_ENDS))),
    ),
  ];
  return EditorState.create({ doc: body, extensions });
}

export function Editor({ path, text, onChange, line, ref }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const shown = useRef<{ view?: EditorView; echoes: string[] }>({ echoes: [] }).current;
  const isReadOnly = !onChange;
  const report = useEffectEvent((typed: string) => {
    shown.echoes = [...shown.echoes.slice(1 - ECHOES_MAX_COUNT), typed];
    onChange?.(typed);
  });
  useImperativeHandle(ref, () => ({ find: () => shown.view && openSearchPanel(shown.view) }));

  // biome-ignore lint/correctness/useExhaustiveDependencies: Another file gets another view.
  useEffect(() => {
    // Even its first, empty state needs the nonce.
    const view = new EditorView({ parent: parent.current ?? undefined, state: stateOf(path, "", true, () => {}) });
    Object.assign(shown, { view, echoes: [] });
    return () => view.destroy();
  }, [shown, path, isReadOnly]);

  useEffect(() => {
    const { view, echoes } = shown;
    if (!view) return;
    if (echoes.includes(text)) return void echoes.splice(0, echoes.indexOf(text));
    shown.echoes = [text];
    const { head } = view.state.selection.main;
    const state = stateOf(path, text, isReadOnly, report);
    view.setState(state.update({ selection: { anchor: Math.min(head, state.doc.length) } }).state);
    // Without its parser the text can still be edited.
    loadParser(path)?.then(
      (parser) => view.dispatch({ effects: StateEffect.appendConfig.of(new Language(defineLanguageFacet(), parser)) }),
      () => {},
    );
  }, [shown, path, isReadOnly, text]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: A new view has to go there too.
  useEffect(() => {
    const { view } = shown;
    if (!view || !line) return;
    const { from } = view.state.doc.line(Math.max(1, Math.min(Math.trunc(line), view.state.doc.lines)));
    view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
    view.focus();
  }, [shown, path, isReadOnly, line]);

  return <div ref={parent} className="editor" />;
}

export default Editor;
