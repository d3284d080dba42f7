#include "functions.h"

#include <stdlib.h>

#include "kernels/call.h"
#include "random.h"

typedef struct {
    int64_t key, handle;
    uint64_t instantiations;
    bool valid;
    uint32_t cursor, state_words;
    uint64_t state[];
} instance;

static size_t instance_bytes(uint32_t state_words) {
    return sizeof(instance) + (size_t)state_words * sizeof(uint64_t);
}

static instance *instance_find(ts_store *store, int64_t handle) {
    instance *found = ts_table_get(&store->functions.by_handle, handle);
    if (found && found->valid) return found;
    store->culprit = handle;
    return NULL;
}

static ts_status instance_register(ts_functions *functions, instance *made) {
    ts_status status = ts_table_insert(&functions->by_handle, made->handle, made);
    if (status != TS_OK) return status;
    /* An invalid instance may have the key. Erasing leaves its page, so then this cannot fail. */
    ts_table_erase(&functions->by_key, made->key);
    status = ts_table_insert(&functions->by_key, made->key, made);
    if (status != TS_OK) ts_table_erase(&functions->by_handle, made->handle);
    return status;
}

static ts_status instance_create(ts_store *store, int64_t key, uint64_t seed, uint32_t state_words,
                                 int64_t *handle) {
    size_t bytes = instance_bytes(state_words);
    if (!ts_store_has_room(store, bytes + TS_TABLE_MAX_GROWTH)) return TS_OVER_LIMIT;
    instance *made = malloc(bytes);
    if (!made) return TS_NO_MEMORY;
    *made = (instance){key, store->functions.next_handle, 1, true, 0, state_words};
    uint64_t first = ts_random_bits(seed);
    for (uint32_t i = 0; i < state_words; i++) made->state[i] = ts_random_bits(first + i);
    ts_status status = instance_register(&store->functions, made);
    if (status != TS_OK) {
        free(made);
        return status;
    }
    store->functions.bytes += bytes;
    *handle = store->functions.next_handle++;
    return TS_OK;
}

ts_status ts_function_instantiate(ts_store *store, int64_t key, uint64_t seed, uint32_t state_words,
                                  int64_t *handle) {
    if (!state_words) return ts_store_refuse(store, "a function needs a random state");
    instance *existing = ts_table_get(&store->functions.by_key, key);
    if (!existing || !existing->valid)
        return instance_create(store, key, seed, state_words, handle);
    existing->instantiations++;
    *handle = existing->handle;
    return TS_OK;
}

ts_status ts_function_run(ts_store *store, ts_handle *out, int64_t x_id, int64_t handle) {
    instance *function = instance_find(store, handle);
    if (!function) return TS_NO_FUNCTION;
    ts_call call = {.store = store};
    const ts_tensor *x = ts_call_input(&call, x_id, TS_FLOAT32, TS_ANY_RANK);
    if (call.status != TS_OK) return call.status;
    float *y = ts_call_output(&call, out, TS_OP_RUN_FUNCTION, TS_FLOAT32, x->shape);
    const float *values = ts_tensor_data(x);
    for (size_t i = 0; y && i < ts_elements(x); i++) {
        y[i] = values[i] + ts_random_unit(function->state[function->cursor]++);
        function->cursor = (function->cursor + 1) % function->state_words;
    }
    return call.status;
}

ts_status ts_function_invalidate(ts_store *store, int64_t handle) {
    instance *function = instance_find(store, handle);
    if (!function) return TS_NO_FUNCTION;
    function->valid = false;
    store->functions.invalid++;
    return TS_OK;
}

ts_status ts_function_release(ts_store *store, int64_t handle) {
    instance *function = instance_find(store, handle);
    if (!function) return TS_NO_FUNCTION;
    if (--function->instantiations) return TS_OK;
    ts_table_erase(&store->functions.by_key, function->key);
    ts_table_erase(&store->functions.by_handle, handle);
    store->functions.bytes -= instance_bytes(function->state_words);
    free(function);
    return TS_OK;
}
