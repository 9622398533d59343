export const FACILITY_KEYS = {};
