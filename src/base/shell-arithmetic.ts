// The plain part of Bash's $((...)): whole numbers, variables, + - * / % and brackets.

const MAX_TOKENS = 200;

/** Bash reads a leading 0 as octal. NaN for what is no number. */
export function bashInteger(text: string | undefined): number {
  if (/^0[0-7]+$/.test(text ?? "")) return Number.parseInt(text ?? "", 8);
  return /^(0|[1-9]\d*|0x[\da-f]+)$/i.test(text ?? "") ? Number(text) : Number.NaN;
}

/** Undefined for anything else, or where a variable is not known. */
export function evaluateArithmetic(expression: string, variables: ReadonlyMap<string, string>): number | undefined {
  const tokens = expression.replace(/\$\{(\w+)\}|\$(?=[a-z_])/gi, "$1").match(/\w+|--|\+\+|\S/g) ?? [];
  if (tokens.length > MAX_TOKENS) return undefined;
  let at = 0;

  const operand = (): number => {
    const token = tokens[at++] ?? "";
    if (token === "-") return -operand();
    if (token !== "(") return bashInteger(variables.get(token) ?? token);
    const inner = sum();
    return tokens[at++] === ")" ? inner : Number.NaN;
  };
  const product = (): number => {
    let value = operand();
    while (/^[*/%]$/.test(tokens[at] ?? "")) {
      const operator = tokens[at++];
      if (operator === "*") value *= operand();
      else value = operator === "/" ? Math.trunc(value / operand()) : value % operand();
    }
    return value;
  };
  const sum = (): number => {
    let value = product();
    while (/^[+-]$/.test(tokens[at] ?? "")) value += (tokens[at++] === "+" ? 1 : -1) * product();
    return value;
  };

  const value = sum();
  return at === tokens.length && Number.isSafeInteger(value) ? value : undefined;
}
