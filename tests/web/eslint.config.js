import typescript from "typescript-eslint";

const PARSES_HTML = ["innerHTML", "outerHTML", "insertAdjacentHTML", "html"];

export default typescript.config({
  files: ["**/*.ts"],
  extends: [typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: ["error", "smart"],
    "no-restricted-properties": [
      "error",
      ...PARSES_HTML.map((property) => ({ property, message: "A target's text must stay text." })),
    ],
  },
});
