// The script that a batch system runs for an attempt. Only paths and the site's settings are in it, each in quotes.

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

export interface ScriptParts {
  readonly runner: string;
  readonly folder: string;
  /** Default: this process's, and where a compute node lacks that, the one on its PATH. */
  readonly node?: string;
  readonly scratch?: string;
}

export function launchScript({ runner, folder, node, scratch }: ScriptParts): string {
  const words = [runner, "run", folder, ...(scratch === undefined ? [] : ["--scratch", scratch])];
  const lines = [
    "#!/bin/sh",
    `drover_node=${quoted(node ?? process.execPath)}`,
    ...(node === undefined ? ['[ -x "$drover_node" ] || drover_node=node'] : []),
    `exec "$drover_node" ${words.map(quoted).join(" ")}`,
  ];
  return `${lines.join("\n")}\n`;
}
