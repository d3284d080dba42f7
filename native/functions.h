/* A function runtime. An *instance* adds noise to a tensor from a random state of its own. One
 * table leads from a key to its instance, and another from a handle to the same. */
#ifndef TS_FUNCTIONS_H
#define TS_FUNCTIONS_H

#include "store.h"

/* A key with a valid instance gets the same handle again, and the instance counts it. */
ts_status ts_function_instantiate(ts_store *store, int64_t key, uint64_t seed, uint32_t state_words,
                                  int64_t *handle);

/* The calls below give TS_NO_FUNCTION for a handle that was released, or never made. */

ts_status ts_function_run(ts_store *store, ts_handle *out, int64_t x, int64_t handle);

/* The bug: the instance can no longer be used, and stays in memory. */
ts_status ts_function_invalidate(ts_store *store, int64_t handle);

/* The cure: lowers the count, and at zero takes the instance out of both tables and frees it. */
ts_status ts_function_release(ts_store *store, int64_t handle);

#endif
