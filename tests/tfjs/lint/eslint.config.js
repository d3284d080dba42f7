"use strict";

const js = require("@eslint/js");

module.exports = [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "commonjs" },
    rules: {
      "no-undef": "off", // tsc checks that, and knows Node's globals
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      strict: "error",
    },
  },
  { files: ["service/**/*.js"], languageOptions: { sourceType: "module" } },
  // The package writes only to stderr, through lib/messages.js.
  { files: ["tfjs/index.js", "tfjs/lib/*.js"], rules: { "no-console": "error" } },
];
