export const MAX_MEMBERS = 32;
export const MAX_ROLE_LENGTH = 10_000;
/** Of a team file, and of a brief. */
export const MAX_FILE_BYTES = 1024 * 1024;
