declare const CS_VERSION: string;
declare const CS_BUILT_AT: number;

export const VERSION = CS_VERSION;
/** The version of everything under the state folder. Changing a record's meaning needs a new one and a migration. */
export const FORMAT = 3;
const CENTURIES_MS = 1e13;
/** A daemon gives way to a client that was built after it. A newer format counts as later, whenever it was built. */
export const BUILT_AT = (FORMAT - 1) * CENTURIES_MS + CS_BUILT_AT;
/**
 * Raise it when a request or a result gains something that the other side must understand. Nodes link only when theirs are equal.
 * A daemon still serves lower ones, since a `cs mcp` or a waiting command outlives an upgrade.
 */
export const PROTOCOL = 2;
