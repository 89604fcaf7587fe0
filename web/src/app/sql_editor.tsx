import {
  autocompletion,
  type CompletionContext,
  closeBrackets,
  completeFromList,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect, StandardSQL, sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useLayoutEffect, useRef } from "preact/hooks";

const sparkSql = SQLDialect.define({
  ...StandardSQL.spec,
  identifierQuotes: "`",
  doubleQuotedStrings: true,
  backslashEscapes: true,
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: "var(--accent)" },
  { tag: [tags.string, tags.number, tags.bool, tags.null], color: "var(--add)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

const theme = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", maxHeight: "40vh" },
  ".cm-content": { minHeight: "7em", padding: "10px 6px", caretColor: "var(--ink)" },
  ".cm-tooltip": { background: "var(--card)", color: "var(--ink)", border: "1px solid var(--line)" },
});

/** Left to itself, the browser would keep the colour of the replaced text by an inline style, which is forbidden. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type" });
    return true;
  },
});

interface SqlEditorProps {
  /** Where the text starts. A new one replaces what was typed. */
  text: string;
  /** To complete: the names of tables and columns. */
  names: string[];
  onChange(text: string): void;
  onRun(): void;
}

export function SqlEditor(props: SqlEditorProps) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView | null>(null);
  const current = useRef(props);
  current.current = props;

  useLayoutEffect(() => {
    // In a shadow root the editor adopts its style sheet, where in the document it would need an inline one.
    const root = host.current?.attachShadow({ mode: "open" });
    const run = () => {
      current.current.onRun();
      return true;
    };
    const completeNames = sparkSql.language.data.of({
      autocomplete: (context: CompletionContext) =>
        completeFromList(current.current.names.map((label) => ({ label, boost: 1 })))(context),
    });
    const extensions = [
      keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap]),
      history(),
      closeBrackets(),
      autocompletion({ icons: false }),
      sql({ dialect: sparkSql, upperCaseKeywords: true }),
      completeNames,
      syntaxHighlighting(colours),
      theme,
      typeOverSelection,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "SQL", tabindex: "0" }),
      EditorView.updateListener.of(({ state }) => current.current.onChange(state.doc.toString())),
    ];
    editor.current = new EditorView({ root, parent: root, state: EditorState.create({ extensions }) });
    return () => editor.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const typed = editor.current?.state.doc.toString() ?? "";
    if (typed !== props.text)
      editor.current?.dispatch({ changes: { from: 0, to: typed.length, insert: props.text } });
  }, [props.text]);

  return <div class="editor" ref={host} />;
}
