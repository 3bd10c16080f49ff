const KIB = 1024;

export const DEFAULT_READ_BYTES = 64 * KIB;
/** Of one read of a log or a file, and of an exec's output. */
export const MAX_READ_BYTES = 256 * KIB;
export const MAX_FILE_BYTES = 8 * KIB * KIB;
export const MAX_LISTED_FILES = 1000;
export const MAX_MATCHES = 200;
