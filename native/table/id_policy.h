/* Which ID a new handle gets, and which IDs a dispose frees. A policy is those two things.
 *
 *   policy      allocator                                  frees when
 *   legacy      signed counter that wraps, blind to use    id >= 0
 *   workaround  the same                                   id != -1
 *   fixed       wraps, skips -1 and IDs in use             id != -1
 *   pool        reuses freed non-negative IDs              it has a handle
 *   wide        64-bit counter                             it has a handle
 *
 * The first two are the bug. To cure a binding, copy this folder and use one of the last three.
 */
#ifndef TS_ID_POLICY_H
#define TS_ID_POLICY_H

#include "handle_table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    TS_POLICY_LEGACY,
    TS_POLICY_WORKAROUND,
    TS_POLICY_FIXED,
    TS_POLICY_POOL,
    TS_POLICY_WIDE,
} ts_policy;

enum { TS_MIN_ID_BITS = 8, TS_MAX_ID_BITS = 32 };

typedef struct {
    ts_policy policy;
    int64_t min, max;
    int64_t no_handle; /* what a host object holds while it has no handle */
    int64_t next;      /* under pool, the lowest ID never handed out */
    uint64_t wraps;
    int32_t *freed; /* pool only */
    size_t freed_count, freed_capacity;
} ts_ids;

/* `bits` narrows every policy but wide. */
ts_status ts_ids_init(ts_ids *ids, ts_policy policy, int bits);
void ts_ids_discard(ts_ids *ids);

/* Sets the counter. TS_BAD_ARGUMENT if `next` is out of range, or under pool. */
ts_status ts_ids_jump(ts_ids *ids, int64_t next);

/* Changes among legacy, workaround and fixed, which share a counter and a sentinel. */
ts_status ts_ids_switch(ts_ids *ids, ts_policy policy);

/* The first ID in use among the next `horizon` of a policy that does not skip such IDs. */
bool ts_ids_find_collision(const ts_ids *ids, const ts_table *table, uint32_t horizon, int64_t *id);

/* The slow halves of ts_ids_insert. */
ts_status ts_ids_insert_skipping(ts_ids *ids, ts_table *table, void *value, int64_t *id);
ts_status ts_ids_insert_pooled(ts_ids *ids, ts_table *table, void *value, int64_t *id);

static inline void ts_ids_advance_past(ts_ids *ids, int64_t id) {
    if (id == ids->max) {
        ids->next = ids->min;
        ids->wraps++;
    } else {
        ids->next = id + 1;
    }
}

/* Gives `value` an ID and puts it in the table.
 *
 * Only legacy and workaround return TS_ID_IN_USE: they have spent `*id`, and the table keeps the
 * older entry. After TS_NO_MEMORY or TS_IDS_EXHAUSTED nothing has changed. */
static inline ts_status ts_ids_insert(ts_ids *ids, ts_table *table, void *value, int64_t *id) {
    if (ids->policy == TS_POLICY_POOL) return ts_ids_insert_pooled(ids, table, value, id);
    bool careful = ids->policy == TS_POLICY_FIXED || ids->policy == TS_POLICY_WIDE;
    int64_t next = ids->next;
    ts_status status =
        careful && next == ids->no_handle ? TS_ID_IN_USE : ts_table_insert(table, next, value);
    if (status == TS_NO_MEMORY) return status;
    if (status == TS_ID_IN_USE && careful) return ts_ids_insert_skipping(ids, table, value, id);
    ts_ids_advance_past(ids, next);
    *id = next;
    return status;
}

/* The dispose guard. */
static inline bool ts_ids_should_free(const ts_ids *ids, int64_t id) {
    return ids->policy == TS_POLICY_LEGACY ? id >= 0 : id != ids->no_handle;
}

/* Removes and returns the value under `id`, or null. It never allocates. */
static inline void *ts_ids_erase(ts_ids *ids, ts_table *table, int64_t id) {
    void *value = ts_table_erase(table, id);
    if (value && ids->policy == TS_POLICY_POOL) ids->freed[ids->freed_count++] = (int32_t)id;
    return value;
}

#ifdef __cplusplus
}
#endif
#endif
