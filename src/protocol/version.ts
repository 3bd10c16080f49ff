declare const CS_VERSION: string;
declare const CS_BUILT_AT: number;

export const VERSION = CS_VERSION;
/** A daemon gives way to a client that was built after it. */
export const BUILT_AT = CS_BUILT_AT;
/** Raised only when the two sides of a connection could misread each other. */
export const PROTOCOL = 1;
