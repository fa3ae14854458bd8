// What static/codemirror.js is made of. Its versions are in static/codemirror.LICENSE.txt.
// To bundle it again, copy this file to an empty folder outside the repository, and run there:
//
//   npm install esbuild @codemirror/{view,state,commands,language,autocomplete,legacy-modes} @lezer/highlight
//   npx esbuild codemirror.entry.js --bundle --minify --format=esm --legal-comments=none --outfile=codemirror.js

export { EditorView, keymap, lineNumbers } from "@codemirror/view";
export { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
export { StreamLanguage, bracketMatching, syntaxHighlighting } from "@codemirror/language";
export { autocompletion } from "@codemirror/autocomplete";
export { sparql } from "@codemirror/legacy-modes/mode/sparql";
export { classHighlighter } from "@lezer/highlight";
