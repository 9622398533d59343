// Rewrites Bash's extended globs and POSIX extended regular expressions for JavaScript. Faults are SyntaxErrors.

const CLASSES: Readonly<Record<string, string>> = {
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  blank: " \\t",
  cntrl: "\\x00-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-\\/:-@\\[-`{-~",
  space: "\\s",
  upper: "A-Z",
  word: "\\w",
  xdigit: "0-9A-Fa-f",
};

const GNU_ESCAPES: Readonly<Record<string, string>> = { "<": "\\b(?=\\w)", ">": "\\b(?<=\\w)", "`": "^", "'": "$" };

// A "]" straight after the opening is an ordinary member.
const REGEX_TOKEN = /\[(\^?)(\]?(?:\[:\w+:\]|[^\]])*)\]|\\(.)|(?:[*+?]|\{\d*,?\d*\})+|./gs;
const GLOB_TOKEN = /\[([!^]?)(\]?(?:\[:\w+:\]|\\.|[^\]\\])*)\]|\\(.)|[?*+@!]\(|./gs;

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export function translateRegex(pattern: string): string {
  return pattern.replace(REGEX_TOKEN, (token, not?: string, members?: string, escaped?: string) => {
    if (members !== undefined) return bracket(not !== "", members.replaceAll("\\", "\\\\"));
    if (escaped !== undefined)
      return /[1-9bBsSwW]/.test(escaped) ? token : (GNU_ESCAPES[escaped] ?? escapeRegex(escaped));
    // In POSIX a second repeat applies to the first; to JavaScript, a "?" there only makes it lazy.
    if (/^[*+?]{2,}$/.test(token)) return /^(.)\1+$/.test(token) ? token.charAt(0) : "*";
    return token.replace("{,", "{0,");
  });
}

export function translateGlob(pattern: string): string {
  const closers: string[] = [];
  let exclusions = 0;
  const source = pattern.replace(GLOB_TOKEN, (token, not?: string, members?: string, escaped?: string) => {
    if (members) return bracket(not !== "", members);
    if (escaped !== undefined) return escapeRegex(escaped);
    if (token === "!(") {
      if (closers.includes("))")) throw new SyntaxError("!(...) cannot be inside another");
      closers.push("))");
      // Takes any text, then looks back: none of the choices may reach exactly to where that text began.
      const rest = `rest${exclusions++}`;
      return `(?=(?<${rest}>[^]*))[^]*(?<!(?=\\k<${rest}>$)(?:`;
    }
    if (/^[?*+@]\($/.test(token)) {
      closers.push(token === "@(" ? ")" : `)${token.charAt(0)}`);
      return "(?:";
    }
    if (token === "|" && closers.length > 0) return token;
    if (token === ")") return closers.pop() ?? "\\)";
    if (token === "*") return "[^]*";
    return token === "?" ? "[^]" : escapeRegex(token);
  });
  return `^${source}$`.replace(/^\^(\[\^\]\*)+(?!\(\?=)/, "").replace(/(?<!\\)(\[\^\]\*)+\$$/, "");
}

/** In `members`, a backslash quotes the next character. */
function bracket(negated: boolean, members: string): string {
  const inside = members.replace(/\[:(\w+):\]|\\(.)|[[\]^]/gs, (token, name?: string, escaped?: string) => {
    if (name === undefined) return /\w/.test(escaped ?? "") ? (escaped ?? "") : `\\${escaped ?? token}`;
    if (!Object.hasOwn(CLASSES, name)) throw new SyntaxError(`there is no class [:${name}:]`);
    return CLASSES[name] ?? "";
  });
  return `[${negated ? "^" : ""}${inside}]`;
}
