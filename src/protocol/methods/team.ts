export const teamMethods = {};
