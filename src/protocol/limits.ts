const MIB = 1024 * 1024;

export const MAX_MESSAGE_BYTES = MIB;
export const MAX_QUEUE_DEPTH = 100;
export const MAX_POOL_DEPTH = 10_000;
/** For all the texts of one `--each`. */
export const MAX_BATCH_BYTES = 16 * MIB;
export const MAX_SCHEMA_BYTES = 64 * 1024;
export const MAX_DEPENDENCIES = 1000;
export const MAX_TRIES = 20;
export const MAX_HISTORY_TURNS = 10_000;
export const MAX_AGENT_TABS = 32;
export const MAX_NAME_LENGTH = 120;
export const MAX_FRAME_BYTES = 64 * MIB;
export const STREAM_CHUNK_BYTES = 16 * 1024;
/** For `--in` and `--at`. */
export const LONGEST_DELAY_MS = 366 * 24 * 60 * 60 * 1000;
/** How long receipts and the leftovers of ended tabs are kept. */
export const RETENTION_MS = 7 * 24 * 60 * 60 * 1000;
/** A shutdown kills panes before the tmux server, so a pane's end counts only once the server has outlived it by this. */
export const SHUTDOWN_GRACE_MS = 10_000;
export const DEFAULT_READ_BYTES = 64 * 1024;
/** Of one read of a log or a file, and of an exec's output. */
export const MAX_READ_BYTES = 256 * 1024;
export const MAX_FILE_BYTES = 8 * MIB;
export const MAX_LISTED_FILES = 1000;
export const MAX_MATCHES = 200;
