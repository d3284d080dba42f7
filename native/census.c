#include "census.h"

#include <string.h>

typedef struct {
    ts_census *census;
    uint64_t step;
    ts_range open;
    ts_range *shortest; /* of the kept ones */
} survey;

static void tally_add(ts_tally *tally, const ts_tensor *tensor) {
    size_t bytes = ts_block_bytes(tensor->bytes);
    tally->entries++;
    tally->bytes += bytes;
    tally->unowned_entries += !tensor->owned;
    tally->unowned_bytes += tensor->owned ? 0 : bytes;
}

static ts_range *range_shortest(ts_range *ranges) {
    ts_range *shortest = ranges;
    for (ts_range *range = ranges; range < ranges + TS_CENSUS_RANGES; range++)
        if (range->tally.entries < shortest->tally.entries) shortest = range;
    return shortest;
}

/* An unused place has no entries, so it is the shortest and is filled first. */
static void range_close(survey *walk) {
    if (!walk->open.tally.entries) return;
    walk->census->range_count++;
    if (walk->open.tally.entries <= walk->shortest->tally.entries) return;
    *walk->shortest = walk->open;
    walk->shortest = range_shortest(walk->census->ranges);
}

static int age_class(uint64_t steps) {
    int age = 0;
    for (uint64_t bound = 10; steps >= bound && age < TS_CENSUS_AGES - 1; bound *= 10) age++;
    return age;
}

static void entry_count(void *context, int64_t id, void *value) {
    survey *walk = context;
    const ts_tensor *tensor = value;
    if (!walk->open.tally.entries || id - 1 != walk->open.last) {
        range_close(walk);
        walk->open = (ts_range){.first = id};
    }
    walk->open.last = id;
    tally_add(&walk->open.tally, tensor);
    tally_add(&walk->census->table, tensor);
    tally_add(&walk->census->by_site[tensor->site % TS_MAX_SITES][tensor->op], tensor);
    tally_add(&walk->census->by_age[age_class(walk->step - tensor->step)], tensor);
}

ts_status ts_census_take(const ts_store *store, ts_census *census) {
    memset(census, 0, sizeof *census);
    survey walk = {.census = census, .step = store->step, .shortest = census->ranges};
    ts_status status = ts_table_visit(&store->table, entry_count, &walk);
    range_close(&walk);
    for (const ts_tensor *orphan = store->orphans; orphan; orphan = orphan->next_orphan) {
        if (census->orphans.entries < TS_CENSUS_ORPHANS)
            census->newest_orphans[census->orphans.entries] = *orphan;
        tally_add(&census->orphans, orphan);
    }
    return status;
}
