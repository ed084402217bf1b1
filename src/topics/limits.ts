const MIB = 1024 * 1024;

/** Each holds a file descriptor, and calls need those too. */
export const MAX_CONNECTIONS = 10_000;
export const MAX_FRAME_BYTES = MIB;
export const MAX_SUBSCRIPTIONS = 100;

/** At either of these, a connection is not read until the broker has caught up. */
export const MAX_UNCONFIRMED = 256;
export const MAX_UNCONFIRMED_BYTES = 4 * MIB;

/** A reader that is further behind is disconnected. */
export const MAX_UNSENT_BYTES = 8 * MIB;

/** A larger message from the broker is not passed on. */
export const MAX_MESSAGE_BYTES = 8 * MIB;

/** What one topic may have waiting for its turn to be fanned out. */
export const MAX_BACKLOG_BYTES = 32 * MIB;
