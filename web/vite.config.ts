import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  // The head's content security policy refuses data: URLs, so nothing is inlined.
  build: { outDir: "../dist/web", emptyOutDir: true, assetsInlineLimit: 0 },
});
