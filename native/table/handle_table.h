/* A map from 64-bit IDs to non-null pointers, made for IDs that come from a counter.
 *
 * A *page* holds 64 consecutive IDs, with a bit for each one in use. A *branch* holds 512
 * consecutive pages. Branches hang from a fixed array of buckets, and 2^27 consecutive IDs never
 * share one. Nothing is ever rehashed or moved, so no call pauses, and a run of used IDs is
 * skipped 64 at a time. Empty pages and branches are given back.
 *
 * The price is sparse survivors: an entry alone on its page keeps all 512 bytes of it.
 *
 * A zeroed ts_table is empty and ready. It is not thread-safe. A failed call changes nothing.
 */
#ifndef TS_HANDLE_TABLE_H
#define TS_HANDLE_TABLE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TS_PAGE_SLOTS = 64,
    TS_BRANCH_PAGES = 512,
    TS_TABLE_BUCKETS = 4096,
    TS_TABLE_SPARES = 8,
};

typedef struct {
    uint64_t used;
    void **slots;
} ts_page;

typedef struct ts_branch {
    uint64_t key;
    struct ts_branch *next;
    size_t page_count;
    ts_page pages[TS_BRANCH_PAGES];
} ts_branch;

typedef struct {
    size_t count;
    void *blocks[TS_TABLE_SPARES];
} ts_spares;

typedef struct {
    size_t count;
    size_t bytes; /* pages and branches, spare ones too */
    /* The page that emptied last stays in place, since the counter is usually still on it. */
    ts_page *idle_page;
    ts_branch *idle_branch;
    ts_spares spare_pages;
    ts_spares spare_branches;
    ts_branch *buckets[TS_TABLE_BUCKETS];
} ts_table;

typedef void (*ts_table_visitor)(void *context, int64_t id, void *value);

/* Empties the table and frees its memory. `destroy`, unless null, gets every value. */
void ts_table_clear(ts_table *table, void (*destroy)(void *value));

/* Finds the lowest unused ID from `first` to `last`, both included. */
bool ts_table_find_unused(const ts_table *table, int64_t first, int64_t last, int64_t *id);

/* Finds the lowest used ID from `first` to `last`. Its time grows with the span, up to the find. */
bool ts_table_find_used(const ts_table *table, int64_t first, int64_t last, int64_t *id);

/* Visits every entry in the order a counter makes them: from 0 up, then the negative IDs. */
ts_status ts_table_visit(const ts_table *table, ts_table_visitor visitor, void *context);

/* Whether the counts agree with the contents. For tests: it reads the whole table. */
bool ts_table_is_consistent(const ts_table *table);

/* The slow halves of the inline calls. */
ts_page *ts_table_add_page(ts_table *table, int64_t id);
void ts_table_set_idle(ts_table *table, ts_branch *branch, ts_page *page);

#define TS_PAGE_BYTES (TS_PAGE_SLOTS * sizeof(void *))
/* The most that one insert can add to `bytes`. */
#define TS_TABLE_MAX_GROWTH (TS_PAGE_BYTES + sizeof(ts_branch))

static inline uint64_t ts_branch_key(int64_t id) {
    return (uint64_t)id / (TS_PAGE_SLOTS * TS_BRANCH_PAGES);
}

static inline ts_page *ts_branch_page(ts_branch *branch, int64_t id) {
    return &branch->pages[(uint64_t)id / TS_PAGE_SLOTS % TS_BRANCH_PAGES];
}

static inline unsigned ts_page_slot(int64_t id) { return (uint64_t)id % TS_PAGE_SLOTS; }

static inline uint64_t ts_page_bit(int64_t id) { return UINT64_C(1) << ts_page_slot(id); }

static inline ts_branch *ts_table_branch(const ts_table *table, int64_t id) {
    uint64_t key = ts_branch_key(id);
    ts_branch *branch = table->buckets[key % TS_TABLE_BUCKETS];
    while (branch && branch->key != key) branch = branch->next;
    return branch;
}

/* The value under `id`, or null. */
static inline void *ts_table_get(const ts_table *table, int64_t id) {
    ts_branch *branch = ts_table_branch(table, id);
    if (!branch) return NULL;
    ts_page *page = ts_branch_page(branch, id);
    return page->used & ts_page_bit(id) ? page->slots[ts_page_slot(id)] : NULL;
}

/* TS_OK, TS_ID_IN_USE or TS_NO_MEMORY. */
static inline ts_status ts_table_insert(ts_table *table, int64_t id, void *value) {
    assert(value);
    ts_branch *branch = ts_table_branch(table, id);
    ts_page *page = branch ? ts_branch_page(branch, id) : NULL;
    if (!page || !page->slots) page = ts_table_add_page(table, id);
    if (!page) return TS_NO_MEMORY;
    if (page->used & ts_page_bit(id)) return TS_ID_IN_USE;
    page->used |= ts_page_bit(id);
    page->slots[ts_page_slot(id)] = value;
    table->count++;
    return TS_OK;
}

/* Removes and returns the value under `id`, or null. It never allocates. */
static inline void *ts_table_erase(ts_table *table, int64_t id) {
    ts_branch *branch = ts_table_branch(table, id);
    if (!branch) return NULL;
    ts_page *page = ts_branch_page(branch, id);
    if (!(page->used & ts_page_bit(id))) return NULL;
    void *value = page->slots[ts_page_slot(id)];
    page->used &= ~ts_page_bit(id);
    table->count--;
    if (!page->used && page != table->idle_page) ts_table_set_idle(table, branch, page);
    return value;
}

#ifdef __cplusplus
}
#endif
#endif
