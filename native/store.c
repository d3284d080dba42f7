#include "store.h"

#include <stdlib.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "string_guard.h"

ts_status ts_store_create(ts_policy policy, int id_bits, size_t limit, ts_store **store) {
    ts_ids ids;
    ts_status status = ts_ids_init(&ids, policy, id_bits);
    if (status != TS_OK) return status;
    *store = calloc(1, sizeof **store);
    if (!*store) return TS_NO_MEMORY;
    (*store)->ids = ids;
    (*store)->limit = limit;
    return TS_OK;
}

/* glibc keeps small freed blocks for itself, so a freed leak would still show as resident. */
static void heap_trim(size_t freed_bytes) {
#ifdef __GLIBC__
    if (freed_bytes >= 1 << 20) malloc_trim(0);
#else
    (void)freed_bytes;
#endif
}

void ts_store_close(ts_store *store) {
    size_t held = ts_store_bytes(store) + store->host_bytes;
    ts_table_clear(&store->table, free);
    ts_ids_discard(&store->ids);
    ts_table_clear(&store->functions.by_key, NULL);
    ts_table_clear(&store->functions.by_handle, free);
    store->functions.bytes = store->functions.invalid = 0;
    for (ts_tensor *orphan = store->orphans, *next; orphan; orphan = next) {
        next = orphan->next_orphan;
        free(orphan);
    }
    free(store->spare_scalar);
    store->orphans = store->spare_scalar = NULL;
    store->live = store->bytes = store->host_bytes = store->limit = 0;
    heap_trim(held);
}

void ts_store_destroy(ts_store *store) {
    ts_store_close(store);
    free(store);
}

size_t ts_store_bytes(const ts_store *store) {
    const ts_functions *functions = &store->functions;
    return store->bytes + store->table.bytes + functions->bytes + functions->by_key.bytes +
           functions->by_handle.bytes;
}

bool ts_store_has_room(const ts_store *store, size_t bytes) {
    size_t held = ts_store_bytes(store) + store->host_bytes + TS_TABLE_MAX_GROWTH;
    return held <= store->limit && bytes <= store->limit - held;
}

/* Extents are bounded even beside a zero, so that no kernel's index can overflow. */
static bool shape_bytes(const ts_shape *shape, ts_dtype dtype, size_t *bytes) {
    if (shape->rank < 0 || shape->rank > TS_MAX_RANK) return false;
    int64_t extent = 1;
    bool empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0) empty = true;
        else extent *= shape->dims[axis];
        if (extent < 0 || extent > INT32_MAX) return false;
    }
    *bytes = empty ? 0 : (size_t)extent * (dtype == TS_STRING ? 1 : sizeof(float));
    return true;
}

/* The collision goes unreported, as in tfjs-node: the caller gets an ID that leads elsewhere. */
static void orphan_keep(ts_store *store, ts_tensor *tensor) {
    tensor->next_orphan = store->orphans;
    store->orphans = tensor;
    store->collisions++;
    store->collision_id = tensor->id;
    store->collision_step = store->step;
}

/* One scalar's block is kept for the next, which saves a malloc and a free. */
static ts_tensor *block_take(ts_store *store, size_t bytes) {
    ts_tensor *spare = store->spare_scalar;
    if (!spare || bytes != sizeof(float)) return malloc(sizeof(ts_tensor) + bytes);
    store->spare_scalar = NULL;
    return spare;
}

static void block_give(ts_store *store, ts_tensor *tensor) {
    if (!store->spare_scalar && tensor->bytes == sizeof(float)) store->spare_scalar = tensor;
    else free(tensor);
}

/* A tensor that has no ID yet, or null. */
static ts_tensor *tensor_make(ts_store *store, ts_op op, ts_dtype dtype, const ts_shape *shape,
                              size_t bytes) {
    ts_tensor *made = block_take(store, bytes);
    if (!made) return NULL;
    *made = (ts_tensor){.step = store->step,
                        .bytes = bytes,
                        .shape = *shape,
                        .dtype = dtype,
                        .op = op,
                        .site = store->site,
                        .owned = true};
    return made;
}

/* Does the books after an insert, or frees the tensor if the insert gave it no ID. */
static inline ts_status tensor_account(ts_store *store, ts_tensor *tensor, ts_status inserted,
                                       uint64_t wraps_before) {
    if (store->ids.wraps != wraps_before) store->wrap_step = store->step;
    if (inserted != TS_OK && inserted != TS_ID_IN_USE) {
        block_give(store, tensor);
        return inserted;
    }
    if (inserted == TS_ID_IN_USE) orphan_keep(store, tensor);
    tensor->serial = ++store->allocated;
    store->live++;
    store->bytes += ts_block_bytes(tensor->bytes);
    return TS_OK;
}

ts_status ts_store_allocate(ts_store *store, ts_op op, ts_dtype dtype, const ts_shape *shape,
                            ts_handle *out, ts_tensor **tensor) {
    size_t bytes;
    if (!shape_bytes(shape, dtype, &bytes))
        return ts_store_refuse(store, "a tensor has up to 4 axes and fewer than 2^31 elements");
    if (!ts_store_has_room(store, ts_block_bytes(bytes))) return TS_OVER_LIMIT;
    ts_tensor *made = tensor_make(store, op, dtype, shape, bytes);
    if (!made) return TS_NO_MEMORY;
    uint64_t wraps = store->ids.wraps;
    ts_status inserted = ts_ids_insert(&store->ids, &store->table, made, &made->id);
    ts_status status = tensor_account(store, made, inserted, wraps);
    if (status != TS_OK) return status;
    *out = (ts_handle){made->id, made->serial};
    *tensor = made;
    return TS_OK;
}

ts_status ts_store_upload(ts_store *store, ts_dtype dtype, const ts_shape *shape, const void *data,
                          size_t bytes, ts_handle *out) {
    size_t expected;
    if (dtype != TS_FLOAT32 && dtype != TS_INT32) return ts_store_refuse(store, "unknown dtype");
    if (shape_bytes(shape, dtype, &expected) && bytes != expected)
        return ts_store_refuse(store, "the data does not fill the shape");
    ts_tensor *tensor;
    ts_status status = ts_store_allocate(store, TS_OP_UPLOAD, dtype, shape, out, &tensor);
    if (status == TS_OK && bytes) memcpy(ts_tensor_data(tensor), data, bytes);
    return status;
}

ts_tensor *ts_store_find(ts_store *store, int64_t id) {
    ts_tensor *tensor = ts_table_get(&store->table, id);
    if (!tensor) store->culprit = id;
    return tensor;
}

ts_status ts_store_read(ts_store *store, int64_t id, void *data, size_t bytes) {
    const ts_tensor *tensor = ts_store_find(store, id);
    if (!tensor) return TS_UNKNOWN_ID;
    if (bytes != tensor->bytes) return ts_store_refuse(store, "the buffer has the wrong size");
    if (bytes) memcpy(data, ts_tensor_data(tensor), bytes);
    return TS_OK;
}

static ts_status guard_check(ts_store *store, const ts_tensor *tensor) {
    size_t overrun = ts_guard_overrun(ts_tensor_data(tensor), tensor->bytes);
    if (!overrun) return TS_OK;
    store->damaged = *tensor;
    store->overrun_bytes = overrun;
    return TS_OVERRUN;
}

ts_status ts_store_release(ts_store *store, int64_t id, uint64_t serial) {
    if (!ts_ids_should_free(&store->ids, id)) {
        ts_tensor *kept = ts_table_get(&store->table, id);
        if (kept && kept->serial == serial) kept->owned = false;
        return TS_OK;
    }
    ts_tensor *tensor = ts_ids_erase(&store->ids, &store->table, id);
    if (!tensor) {
        store->culprit = id;
        return TS_UNKNOWN_ID;
    }
    store->live--;
    store->bytes -= ts_block_bytes(tensor->bytes);
    ts_status status = tensor->dtype == TS_STRING ? guard_check(store, tensor) : TS_OK;
    block_give(store, tensor);
    return status;
}

ts_status ts_store_release_outputs(ts_store *store, const ts_outputs *outputs) {
    ts_status first = TS_OK;
    int64_t culprit = store->culprit;
    for (const ts_handle *each = outputs->handles; each < outputs->handles + outputs->count;
         each++) {
        ts_status status = ts_store_release(store, each->id, each->serial);
        if (first != TS_OK || status == TS_OK) continue;
        first = status;
        culprit = each->id;
    }
    store->culprit = culprit;
    return first;
}

/* Gives a scalar one ID after another, each from the policy and freed through the guard, and counts
 * them. It stops with the last ID still in place, so that the caller can do the books for it: at
 * `count`, or when the guard keeps the scalar, the insert fails, or the table has grown. */
static ts_status scalar_cycle(ts_store *store, ts_tensor *scalar, uint64_t count) {
    size_t table_bytes = store->table.bytes;
    uint64_t freed = 0;
    int64_t id = 0;
    ts_status status;
    while ((status = ts_ids_insert(&store->ids, &store->table, scalar, &id)) == TS_OK &&
           freed + 1 < count && store->table.bytes <= table_bytes &&
           ts_ids_should_free(&store->ids, id)) {
        ts_ids_erase(&store->ids, &store->table, id);
        freed++;
    }
    store->allocated += freed;
    scalar->id = id;
    return status;
}

/* As up to `count` uploads and releases of a scalar, with the checks and the books done once. */
static ts_status scalar_forward(ts_store *store, uint64_t count) {
    if (!ts_store_has_room(store, ts_block_bytes(sizeof(float)))) return TS_OVER_LIMIT;
    ts_tensor *scalar = tensor_make(store, TS_OP_UPLOAD, TS_FLOAT32, &(ts_shape){0}, sizeof(float));
    if (!scalar) return TS_NO_MEMORY;
    memset(ts_tensor_data(scalar), 0, sizeof(float));
    uint64_t wraps = store->ids.wraps;
    ts_status status = tensor_account(store, scalar, scalar_cycle(store, scalar, count), wraps);
    return status == TS_OK ? ts_store_release(store, scalar->id, scalar->serial) : status;
}

ts_status ts_store_fast_forward(ts_store *store, uint64_t count) {
    uint64_t before = store->allocated;
    ts_status status = TS_OK;
    while (status == TS_OK && store->allocated - before < count)
        status = scalar_forward(store, count - (store->allocated - before));
    store->forwarded += store->allocated - before;
    return status;
}
