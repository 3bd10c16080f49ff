declare const CS_VERSION: string;
declare const CS_BUILT_AT: number;

export const VERSION = CS_VERSION;
/** The version of everything under the state folder. Changing a record's meaning needs a new one and a migration. */
export const FORMAT = 3;
const CENTURIES_MS = 1e13;
/** A daemon gives way to a client that was built after it. A newer format counts as later, whenever it was built. */
export const BUILT_AT = (FORMAT - 1) * CENTURIES_MS + CS_BUILT_AT;
/** Raised only when the two sides of a connection could misread each other. */
export const PROTOCOL = 1;
