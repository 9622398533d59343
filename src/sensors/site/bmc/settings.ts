export const BMC_KEYS = {};
