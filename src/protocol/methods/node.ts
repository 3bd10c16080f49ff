export const nodeMethods = {};
