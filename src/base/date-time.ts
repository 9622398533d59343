// A date with a time of day, as people type it.

const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)[T ]+(\d\d?:\d\d)(:\d\d)?(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?$/;

/**
 * In milliseconds since 1970. A time without a zone is local.
 * Undefined for another form; throws a RangeError for a time that the calendar does not have.
 */
export function parseDateTime(typed: string): number | undefined {
  const text = typed.trim().toUpperCase();
  const [, date, minutes, seconds = ":00", zone] = DATE_AND_TIME.exec(text) ?? [];
  if (minutes === undefined) return undefined;
  const plain = `${date}T${minutes.padStart(5, "0")}${seconds}`;
  const time = new Date(`${plain}${zone?.replace("UTC", "Z").replace(/(\d\d)(\d\d)/, "$1:$2") ?? ""}`);
  if (Number.isNaN(time.getTime())) return undefined;
  // Date moves 30 February, and an hour that summer time leaves out, to a time that nobody asked for.
  const readBack = zone === undefined ? time.getTime() - time.getTimezoneOffset() * 60_000 : Date.parse(`${plain}Z`);
  if (!new Date(readBack).toJSON().startsWith(plain)) throw new RangeError(`there is no such time as ${text}`);
  return time.getTime();
}
