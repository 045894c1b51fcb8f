import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The page's files are joined into one script. TypeScript checks the names that they share.
  {
    files: ["src/**/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  { files: ["tests/**/*.js"], languageOptions: { globals: { process: "readonly" } } },
];
