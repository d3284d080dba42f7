// The workloads on malloc. __init__.py describes the arguments, input and output.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WHEEL_TICKS = 4096, LONGEST_LIFETIME_TICKS = 700, JOURNAL_FLUSH_BYTES = 12 << 20 };

typedef struct Block {
    struct Block *next;
} Block;

static long leaks, cache_entries, entry_bytes, ttl_seconds, leaked_bytes;
static void *volatile sink; // Stops the compiler from removing an allocation.

static long vary(double size) { return size * (0.2 + 1.6 * drand48()); }

static void *blob(size_t size) { return sink = memset(malloc(size + 16), 1, size + 16); }

static void list_push(Block **list, size_t size) {
    Block *block = blob(size);
    block->next = *list;
    *list = block;
}

static void list_free(Block **list) {
    while (*list) {
        Block *block = *list;
        *list = block->next;
        free(block);
    }
}

// Fragments the heap with mixed sizes and lifetimes. A block is listed under its last tick.
static void serve_mixed_blocks(long requests) {
    static Block *wheel[WHEEL_TICKS];
    static long tick;
    list_free(&wheel[tick++ % WHEEL_TICKS]);
    for (long i = 0; i < requests * 4; i++) {
        double draw = drand48(), scale = draw < 0.7 ? 0.05 : draw < 0.97 ? 0.8 : 8;
        long lifetime = fmin(LONGEST_LIFETIME_TICKS, -log(1 - drand48()) * ttl_seconds * 2);
        list_push(&wheel[(tick + lifetime) % WHEEL_TICKS], vary(entry_bytes * scale));
    }
}

static void serve_from_cache(void **cache, long requests) {
    static long slot;
    for (long i = 0; i < requests; i++, slot = (slot + 1) % cache_entries) {
        free(cache[slot]);
        cache[slot] = blob(vary(entry_bytes));
    }
}

// The journal doubles and zero-fills when it is full. The leak never flushes it.
static void append_to_journal(long size) {
    static char *journal;
    static long used, capacity;
    if (!leaks && used > JOURNAL_FLUSH_BYTES) used = 0;
    while (used + size >= capacity) {
        long doubled = capacity ? capacity * 2 : 1 << 16;
        sink = journal = realloc(journal, doubled);
        memset(journal + capacity, 0, doubled - capacity);
        capacity = doubled;
    }
    memset(journal + used, 2, size);
    used += size;
    if (leaks) leaked_bytes = used;
}

static void maybe_leak_blocks(long faulty_bytes) {
    static long owed_bytes;
    for (owed_bytes += faulty_bytes; owed_bytes >= 1500;) {
        long size = vary(1500);
        void *block = blob(size);
        owed_bytes -= size;
        if (leaks) leaked_bytes += size;
        else free(block);
    }
}

static void hold_job(long job_bytes) {
    static Block *job;
    static long held_bytes;
    if (!job_bytes) list_free(&job), held_bytes = 0;
    for (long size; held_bytes < job_bytes; held_bytes += size) list_push(&job, size = vary(30000));
}

int main(int argc, char **argv) {
    if (argc != 7) return 2;
    const char *workload = argv[1];
    leaks = atol(argv[2]);
    srand48(atol(argv[3]));
    cache_entries = atol(argv[4]), entry_bytes = atol(argv[5]), ttl_seconds = atol(argv[6]);
    void **cache = calloc(cache_entries, sizeof *cache);
    long requests, faulty_bytes, job_bytes;
    while (scanf("%ld %ld %ld", &requests, &faulty_bytes, &job_bytes) == 3) {
        if (strcmp(workload, "frag") == 0) serve_mixed_blocks(requests);
        else serve_from_cache(cache, requests);
        if (strcmp(workload, "realloc") == 0) append_to_journal(faulty_bytes);
        else maybe_leak_blocks(faulty_bytes);
        hold_job(job_bytes);
        printf("%ld\n", leaked_bytes);
        fflush(stdout);
    }
}
