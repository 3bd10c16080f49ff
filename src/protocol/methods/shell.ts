export const shellMethods = {};
