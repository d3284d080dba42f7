#include "string_guard.h"

#include <assert.h>
#include <string.h>

/* UTF-8 never has this byte, so text cannot pass for an intact guard. */
enum { GUARD_BYTE = 0xff };

void ts_guard_fill(void *data, size_t bytes) {
    assert(bytes >= TS_STRING_GUARD_BYTES);
    memset((char *)data + bytes - TS_STRING_GUARD_BYTES, GUARD_BYTE, TS_STRING_GUARD_BYTES);
}

size_t ts_guard_overrun(const void *data, size_t bytes) {
    assert(bytes >= TS_STRING_GUARD_BYTES);
    const unsigned char *guard = (const unsigned char *)data + bytes - TS_STRING_GUARD_BYTES;
    size_t reach = TS_STRING_GUARD_BYTES;
    while (reach && guard[reach - 1] == GUARD_BYTE) reach--;
    return reach;
}
