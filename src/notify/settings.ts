export const NOTIFY_KEYS = {};
