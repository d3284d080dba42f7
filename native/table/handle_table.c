#include "handle_table.h"

#include <stdlib.h>
#include <string.h>

static void *block_take(ts_table *table, ts_spares *spares, size_t bytes) {
    if (spares->count) return spares->blocks[--spares->count];
    void *block = malloc(bytes);
    if (block) table->bytes += bytes;
    return block;
}

static void block_give(ts_table *table, ts_spares *spares, void *block, size_t bytes) {
    if (spares->count < TS_TABLE_SPARES) {
        spares->blocks[spares->count++] = block;
        return;
    }
    free(block);
    table->bytes -= bytes;
}

static ts_branch *branch_add(ts_table *table, int64_t id) {
    ts_branch *branch = block_take(table, &table->spare_branches, sizeof *branch);
    if (!branch) return NULL;
    memset(branch, 0, sizeof *branch);
    branch->key = ts_branch_key(id);
    ts_branch **bucket = &table->buckets[branch->key % TS_TABLE_BUCKETS];
    branch->next = *bucket;
    *bucket = branch;
    return branch;
}

static void branch_remove(ts_table *table, ts_branch *branch) {
    ts_branch **link = &table->buckets[branch->key % TS_TABLE_BUCKETS];
    while (*link != branch) link = &(*link)->next;
    *link = branch->next;
    block_give(table, &table->spare_branches, branch, sizeof *branch);
}

ts_page *ts_table_add_page(ts_table *table, int64_t id) {
    ts_branch *branch = ts_table_branch(table, id);
    if (!branch) branch = branch_add(table, id);
    if (!branch) return NULL;
    ts_page *page = ts_branch_page(branch, id);
    page->slots = block_take(table, &table->spare_pages, TS_PAGE_BYTES);
    if (!page->slots) {
        if (!branch->page_count) branch_remove(table, branch);
        return NULL;
    }
    branch->page_count++;
    return page;
}

void ts_table_set_idle(ts_table *table, ts_branch *branch, ts_page *page) {
    ts_page *previous = table->idle_page;
    if (previous && !previous->used) {
        block_give(table, &table->spare_pages, previous->slots, TS_PAGE_BYTES);
        previous->slots = NULL;
        if (--table->idle_branch->page_count == 0) branch_remove(table, table->idle_branch);
    }
    table->idle_page = page;
    table->idle_branch = branch;
}

static int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }

static void branch_destroy(ts_branch *branch, void (*destroy)(void *value)) {
    for (ts_page *page = branch->pages; page < branch->pages + TS_BRANCH_PAGES; page++) {
        for (uint64_t left = page->used; destroy && left; left &= left - 1)
            destroy(page->slots[lowest_bit(left)]);
        free(page->slots);
    }
    free(branch);
}

void ts_table_clear(ts_table *table, void (*destroy)(void *value)) {
    for (size_t bucket = 0; bucket < TS_TABLE_BUCKETS; bucket++) {
        for (ts_branch *branch = table->buckets[bucket], *next; branch; branch = next) {
            next = branch->next;
            branch_destroy(branch, destroy);
        }
    }
    for (size_t i = 0; i < table->spare_pages.count; i++) free(table->spare_pages.blocks[i]);
    for (size_t i = 0; i < table->spare_branches.count; i++) free(table->spare_branches.blocks[i]);
    memset(table, 0, sizeof *table);
}

bool ts_table_find_unused(const ts_table *table, int64_t first, int64_t last, int64_t *id) {
    while (first <= last) {
        ts_branch *branch = ts_table_branch(table, first);
        uint64_t used = branch ? ts_branch_page(branch, first)->used : 0;
        uint64_t unused_from_first = ~used >> ts_page_slot(first);
        unsigned skip = unused_from_first ? (unsigned)lowest_bit(unused_from_first)
                                          : TS_PAGE_SLOTS - ts_page_slot(first);
        /* Unsigned, because the span may exceed INT64_MAX. */
        if (skip > (uint64_t)last - (uint64_t)first) return false;
        first += skip;
        if (unused_from_first) {
            *id = first;
            return true;
        }
    }
    return false;
}

bool ts_table_find_used(const ts_table *table, int64_t first, int64_t last, int64_t *id) {
    while (first <= last) {
        ts_branch *branch = ts_table_branch(table, first);
        uint64_t used = branch ? ts_branch_page(branch, first)->used >> ts_page_slot(first) : 0;
        uint64_t empty_ids = branch ? TS_PAGE_SLOTS : TS_PAGE_SLOTS * TS_BRANCH_PAGES;
        uint64_t skip = used ? (uint64_t)lowest_bit(used) : empty_ids - (uint64_t)first % empty_ids;
        if (skip > (uint64_t)last - (uint64_t)first) return false;
        first += (int64_t)skip;
        if (used) {
            *id = first;
            return true;
        }
    }
    return false;
}

/* Returns how many branches there are, and lists them too unless `list` is null. */
static size_t branches_list(const ts_table *table, const ts_branch **list) {
    size_t count = 0;
    for (size_t bucket = 0; bucket < TS_TABLE_BUCKETS; bucket++) {
        for (const ts_branch *branch = table->buckets[bucket]; branch; branch = branch->next) {
            if (list) list[count] = branch;
            count++;
        }
    }
    return count;
}

static int branches_compare(const void *left, const void *right) {
    uint64_t a = (*(const ts_branch *const *)left)->key;
    uint64_t b = (*(const ts_branch *const *)right)->key;
    return (a > b) - (a < b);
}

static void branch_visit(const ts_branch *branch, ts_table_visitor visitor, void *context) {
    for (size_t index = 0; index < TS_BRANCH_PAGES; index++) {
        const ts_page *page = &branch->pages[index];
        uint64_t first = (branch->key * TS_BRANCH_PAGES + index) * TS_PAGE_SLOTS;
        for (uint64_t left = page->used; left; left &= left - 1) {
            int slot = lowest_bit(left);
            visitor(context, (int64_t)first + slot, page->slots[slot]);
        }
    }
}

ts_status ts_table_visit(const ts_table *table, ts_table_visitor visitor, void *context) {
    size_t count = branches_list(table, NULL);
    if (!count) return TS_OK;
    const ts_branch **branches = malloc(count * sizeof *branches);
    if (!branches) return TS_NO_MEMORY;
    branches_list(table, branches);
    qsort(branches, count, sizeof *branches, branches_compare);
    for (size_t i = 0; i < count; i++) branch_visit(branches[i], visitor, context);
    free(branches);
    return TS_OK;
}

static bool branch_is_consistent(const ts_table *table, const ts_branch *branch, size_t *entries) {
    size_t pages = 0;
    for (const ts_page *page = branch->pages; page < branch->pages + TS_BRANCH_PAGES; page++) {
        bool needed = page->used || page == table->idle_page;
        if (needed != (page->slots != NULL)) return false;
        pages += needed;
        *entries += (size_t)__builtin_popcountll(page->used);
    }
    return pages && pages == branch->page_count;
}

bool ts_table_is_consistent(const ts_table *table) {
    size_t entries = 0, pages = table->spare_pages.count, branches = table->spare_branches.count;
    for (size_t bucket = 0; bucket < TS_TABLE_BUCKETS; bucket++) {
        for (const ts_branch *branch = table->buckets[bucket]; branch; branch = branch->next) {
            if (!branch_is_consistent(table, branch, &entries)) return false;
            pages += branch->page_count;
            branches++;
        }
    }
    return entries == table->count &&
           table->bytes == pages * TS_PAGE_BYTES + branches * sizeof(ts_branch);
}
