// Wildcards in one file name, as a shell reads them: `*`, `?`, `[a-z]` and `[!a-z]`. No pattern can make matching slow.

const ANY_TEXT = "*";
type Piece = typeof ANY_TEXT | ((character: string) => boolean);

export function hasWildcards(pattern: string): boolean {
  return /[*?[]/.test(pattern);
}

/** A dot at the start of a name is matched only by a dot. */
export function fileNameMatcher(pattern: string): (name: string) => boolean {
  const pieces = piecesOf([...pattern]);
  return (name) => (pattern.startsWith(".") || !name.startsWith(".")) && matches(pieces, [...name]);
}

function piecesOf(pattern: readonly string[]): Piece[] {
  const pieces: Piece[] = [];
  for (let at = 0; at < pattern.length; at++) {
    const symbol = pattern[at];
    const negated = pattern[at + 1] === "!" || pattern[at + 1] === "^";
    const firstMember = at + (negated ? 2 : 1);
    const close = symbol === "[" ? pattern.indexOf("]", firstMember + 1) : -1;
    if (close >= 0) {
      const members = pattern.slice(firstMember, close);
      pieces.push((character) => isAmong(members, character) !== negated);
      at = close;
    } else if (symbol === "*") pieces.push(ANY_TEXT);
    else pieces.push((character) => symbol === "?" || character === symbol);
  }
  return pieces;
}

function isAmong(members: readonly string[], character: string): boolean {
  for (let at = 0; at < members.length; at++) {
    const low = members[at] ?? "";
    if (members[at + 1] === "-" && at + 2 < members.length) at += 2;
    if (low <= character && character <= (members[at] ?? "")) return true;
  }
  return false;
}

/** On a mismatch only the latest `*` takes one more character, which bounds the work by the product of the lengths. */
function matches(pieces: readonly Piece[], name: readonly string[]): boolean {
  let next = 0;
  let retry: { next: number; at: number } | undefined;
  for (let at = 0; at < name.length; ) {
    const piece = pieces[next];
    if (piece === ANY_TEXT) {
      retry = { next: ++next, at };
    } else if (piece?.(name[at] ?? "")) {
      next++;
      at++;
    } else if (retry) {
      next = retry.next;
      at = ++retry.at;
    } else return false;
  }
  return pieces.slice(next).every((piece) => piece === ANY_TEXT);
}
