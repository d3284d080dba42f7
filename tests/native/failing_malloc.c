/* Stands between the C core and the allocator, by the linker's --wrap. */
#include "check.h"

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes);

static long countdown;

void fail_allocation(long nth) { countdown = nth; }

int failure_is_pending(void) { return countdown > 0; }

static int refuses(void) { return countdown > 0 && --countdown == 0; }

void *__wrap_malloc(size_t bytes) { return refuses() ? NULL : __real_malloc(bytes); }

void *__wrap_calloc(size_t count, size_t bytes) {
    return refuses() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *block, size_t bytes) {
    return refuses() ? NULL : __real_realloc(block, bytes);
}
