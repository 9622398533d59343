import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin } from "vite";

const CONSOLE_STYLES = fileURLToPath(new URL("pages/jobs/console-styles.ts", import.meta.url));

/** See console-styles.ts. */
const xtermWithoutInlineStyles: Plugin = {
  name: "xterm-without-inline-styles",
  transform(source, path) {
    if (!path.endsWith("/@xterm/xterm/lib/xterm.mjs")) return undefined;
    const code = source
      .replaceAll(/[\w$.]{1,40}\.createElement\("style"\)/g, "createStyleElement()")
      .replaceAll(/([\w$]{1,40})\.setAttribute\("style",/g, "setStyleAttribute($1,");
    if (!code.includes("createStyleElement()") || !code.includes("setStyleAttribute(")) {
      this.error("this release of xterm.js sets its styles in another way");
    }
    return `import { createStyleElement, setStyleAttribute } from ${JSON.stringify(CONSOLE_STYLES)};\n${code}`;
  },
};

export default defineConfig({
  base: "./",
  plugins: [xtermWithoutInlineStyles],
  // The head's content security policy refuses data: URLs, so nothing is inlined.
  build: { outDir: "../dist/web", emptyOutDir: true, assetsInlineLimit: 0 },
});
