export const SYSLOG_KEYS = {};
