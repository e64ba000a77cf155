import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv", "site", "bundle", "hub", "workspace"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
];
