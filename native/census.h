/* What holds the store's memory, from one pass over every tensor. Its size is fixed. */
#ifndef TS_CENSUS_H
#define TS_CENSUS_H

#include "store.h"

enum { TS_CENSUS_RANGES = 32, TS_CENSUS_AGES = 8, TS_CENSUS_ORPHANS = 16 };

typedef struct {
    uint64_t entries, bytes;
    uint64_t unowned_entries, unowned_bytes;
} ts_tally;

typedef struct {
    int64_t first, last;
    ts_tally tally;
} ts_range;

typedef struct {
    ts_tally table;
    ts_tally by_site[TS_MAX_SITES][TS_OP_COUNT];
    ts_tally by_age[TS_CENSUS_AGES]; /* under 10 steps, under 100, ...; the last has the rest */
    size_t range_count;              /* of all; `ranges` has the longest, in no order */
    ts_range ranges[TS_CENSUS_RANGES];
    ts_tally orphans;
    ts_tensor newest_orphans[TS_CENSUS_ORPHANS];
} ts_census;

ts_status ts_census_take(const ts_store *store, ts_census *census);

#endif
