// Drover's names in NATS. A node's name is the last token of each subject that the server lets it use.

export const STREAM = "DROVER_REPORTS";
export const CONSUMER = "head";
export const ALL_REPORTS = "drover.report.*";
/** The head's own marks in the stream. No node can have this name. */
export const MARK_SUBJECT = "drover.report.@head";
export const ALL_REPLIES = "drover.reply.*";
export const REPLAYED_HEADER = "Drover-Replayed";
export const REQUEST_HEADER = "Drover-Request";

// A dot separates tokens, and a tilde is in no node's name.
const token = (node: string): string => node.replaceAll(".", "~");

export const reportSubject = (node: string): string => `drover.report.${token(node)}`;
export const requestSubject = (node: string): string => `drover.request.${token(node)}`;
export const replySubject = (node: string): string => `drover.reply.${token(node)}`;
export const inboxPrefix = (node: string): string => `drover.inbox.${token(node)}`;

export function nodeOfSubject(subject: string): string {
  return subject.slice(subject.lastIndexOf(".") + 1).replaceAll("~", ".");
}
