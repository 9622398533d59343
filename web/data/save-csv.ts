// Hands a table to the browser as a download.

export function saveCsv(name: string, csv: string): void {
  const link = document.createElement("a");
  // Without the mark, Excel misreads accents.
  link.href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
  link.download = name.replace(/[^\w.-]+/g, "_");
  link.click();
  URL.revokeObjectURL(link.href);
}
