/* The guard is the last TS_STRING_GUARD_BYTES of a string tensor's data. It holds a known pattern,
 * so a write that ran past the string shows. Each function takes all of the tensor's data. */
#ifndef TS_STRING_GUARD_H
#define TS_STRING_GUARD_H

#include <stddef.h>

enum { TS_STRING_GUARD_BYTES = 256 };

void ts_guard_fill(void *data, size_t bytes);

/* How far into the guard a write has reached. */
size_t ts_guard_overrun(const void *data, size_t bytes);

#endif
