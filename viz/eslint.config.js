import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Text must stay text: use dom.js." })),
      ],
    },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node }, rules: { "no-restricted-properties": "off" } },
];
