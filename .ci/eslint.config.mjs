// Run from the repository root. TypeScript reports undefined names, so no globals are listed here.

const MISTAKES = [
  "array-callback-return",
  "no-async-promise-executor",
  "no-cond-assign",
  "no-constant-binary-expression",
  "no-constant-condition",
  "no-dupe-else-if",
  "no-duplicate-imports",
  "no-empty",
  "no-eval",
  "no-fallthrough",
  "no-invalid-regexp",
  "no-self-compare",
  "no-shadow",
  "no-unreachable",
  "no-unsafe-finally",
  "no-unsafe-optional-chaining",
  "no-unused-private-class-members",
  "no-unused-vars",
  "no-useless-assignment",
  "no-useless-catch",
  "no-useless-escape",
  "no-var",
  "prefer-const",
  "use-isnan",
];

export default [
  {
    files: ["**/*.{js,mjs,cjs}"],
    rules: {
      ...Object.fromEntries(MISTAKES.map((rule) => [rule, "error"])),
      eqeqeq: ["error", "always", { null: "ignore" }],
    },
  },
];
