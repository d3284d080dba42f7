#include "id_policy.h"

#include <stdlib.h>

ts_status ts_ids_init(ts_ids *ids, ts_policy policy, int bits) {
    if ((unsigned)policy > TS_POLICY_WIDE || bits < TS_MIN_ID_BITS || bits > TS_MAX_ID_BITS)
        return TS_BAD_ARGUMENT;
    if (policy == TS_POLICY_WIDE) {
        *ids = (ts_ids){policy, .min = INT64_MIN + 1, .max = INT64_MAX, .no_handle = INT64_MIN};
        return TS_OK;
    }
    int64_t half = INT64_C(1) << (bits - 1);
    int64_t min = policy == TS_POLICY_POOL ? 0 : -half;
    *ids = (ts_ids){policy, .min = min, .max = half - 1, .no_handle = -1};
    return TS_OK;
}

void ts_ids_discard(ts_ids *ids) {
    free(ids->freed);
    ids->freed = NULL;
    ids->freed_count = ids->freed_capacity = 0;
    if (ids->policy == TS_POLICY_POOL) ids->next = 0;
}

ts_status ts_ids_jump(ts_ids *ids, int64_t next) {
    if (ids->policy == TS_POLICY_POOL || next < ids->min || next > ids->max) return TS_BAD_ARGUMENT;
    ids->next = next;
    return TS_OK;
}

ts_status ts_ids_switch(ts_ids *ids, ts_policy policy) {
    if (ids->policy > TS_POLICY_FIXED || (unsigned)policy > TS_POLICY_FIXED) return TS_BAD_ARGUMENT;
    ids->policy = policy;
    return TS_OK;
}

bool ts_ids_find_collision(const ts_ids *ids, const ts_table *table, uint32_t horizon,
                           int64_t *id) {
    if (ids->policy != TS_POLICY_LEGACY && ids->policy != TS_POLICY_WORKAROUND) return false;
    int64_t last = ids->next + horizon - 1;
    if (last <= ids->max) return ts_table_find_used(table, ids->next, last, id);
    int64_t wrapped_last = last - (ids->max - ids->min + 1);
    return ts_table_find_used(table, ids->next, ids->max, id) ||
           ts_table_find_used(table, ids->min, wrapped_last, id);
}

static bool find_usable(const ts_ids *ids, const ts_table *table, int64_t first, int64_t last,
                        int64_t *id) {
    if (!ts_table_find_unused(table, first, last, id)) return false;
    return *id != ids->no_handle || ts_table_find_unused(table, *id + 1, last, id);
}

ts_status ts_ids_insert_skipping(ts_ids *ids, ts_table *table, void *value, int64_t *id) {
    int64_t found;
    if (!find_usable(ids, table, ids->next, ids->max, &found) &&
        !find_usable(ids, table, ids->min, ids->next, &found))
        return TS_IDS_EXHAUSTED;
    ts_status status = ts_table_insert(table, found, value);
    if (status != TS_OK) return status;
    if (found < ids->next) ids->wraps++;
    ts_ids_advance_past(ids, found);
    *id = found;
    return TS_OK;
}

/* Room to free an ID is set aside when it is first handed out, so that freeing cannot fail. */
static ts_status pool_reserve(ts_ids *ids) {
    if (ids->next > ids->max) return TS_IDS_EXHAUSTED;
    if ((size_t)ids->next < ids->freed_capacity) return TS_OK;
    size_t capacity = ids->freed_capacity ? 2 * ids->freed_capacity : 64;
    int32_t *freed = realloc(ids->freed, capacity * sizeof *freed);
    if (!freed) return TS_NO_MEMORY;
    ids->freed = freed;
    ids->freed_capacity = capacity;
    return TS_OK;
}

ts_status ts_ids_insert_pooled(ts_ids *ids, ts_table *table, void *value, int64_t *id) {
    bool reused = ids->freed_count > 0;
    int64_t chosen = reused ? ids->freed[ids->freed_count - 1] : ids->next;
    ts_status status = reused ? TS_OK : pool_reserve(ids);
    if (status == TS_OK) status = ts_table_insert(table, chosen, value);
    if (status != TS_OK) return status;
    if (reused) ids->freed_count--;
    else ids->next++;
    *id = chosen;
    return TS_OK;
}
