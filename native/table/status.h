/* What a call can report. IDs travel in out parameters, so no status can be mistaken for one. */
#ifndef TS_STATUS_H
#define TS_STATUS_H

typedef enum {
    TS_OK = 0,
    TS_NO_MEMORY,     /* the system allocator refused */
    TS_OVER_LIMIT,    /* the caller's own memory limit refused */
    TS_IDS_EXHAUSTED, /* every ID is in use */
    TS_ID_IN_USE,     /* an insert met an entry, and left it there */
    TS_UNKNOWN_ID,
    TS_BAD_ARGUMENT,
    TS_NO_ROOM, /* a checked write does not fit */
    TS_OVERRUN, /* the tensor was freed, and its guard was found damaged */
    TS_NO_FUNCTION,
} ts_status;

#endif
