// Paths are relative to the project's root, where scripts/lint runs ESLint.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-lines": ["error", 300],
      "no-implied-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["server/ui/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["server/vscode/*.js"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
  // Tests also hold functions that run in the page.
  { files: ["tests/ui/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
