// xterm.js writes <style> elements and style attributes, which the head's content security policy refuses. The build
// (vite.config.ts) has it call these in their place, which do the same through the CSS object model.

/** As much of a <style> element as xterm.js uses. */
export function createStyleElement(): HTMLElement {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  const element = document.createElement("template");
  element.remove = () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
    Element.prototype.remove.call(element);
  };
  return Object.defineProperty(element, "textContent", { set: (rules: string) => sheet.replaceSync(rules) });
}

export function setStyleAttribute(element: HTMLElement, style: string): void {
  element.style.cssText = style;
}
