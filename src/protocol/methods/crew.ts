export const crewMethods = {};
