export const DECAY_KEYS = {};
