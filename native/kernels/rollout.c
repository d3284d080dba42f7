#include "kernels.h"

/* Counts the output of a kernel that succeeded, so that the host releases it come what may. */
static bool made(ts_outputs *outputs, ts_status *status, ts_status result) {
    *status = result;
    outputs->count += result == TS_OK;
    return result == TS_OK;
}

ts_status ts_kernel_rollout(ts_store *store, ts_outputs *outputs, ts_rollout *on, int32_t row,
                            uint64_t key) {
    ts_handle *seen = outputs->handles, *hidden = seen + 1, *logits = seen + 2;
    ts_handle *odds = seen + 3, *actions = seen + 4;
    const int64_t *layers = on->layers;
    ts_status status;
    outputs->count = 0;
    if (made(outputs, &status, ts_kernel_binary(store, seen, on->states, on->scale, TS_OP_DIV)) &&
        made(outputs, &status,
             ts_kernel_dense(store, hidden, seen->id, layers[0], layers[1], true)) &&
        made(outputs, &status,
             ts_kernel_dense(store, logits, hidden->id, layers[2], layers[3], false)) &&
        made(outputs, &status, ts_kernel_softmax(store, odds, logits->id)))
        made(outputs, &status, ts_kernel_sample(store, actions, odds->id, key));
    if (status == TS_OK) status = ts_kernel_put_rows(store, on->observations, seen->id, row);
    if (status == TS_OK) status = ts_kernel_put_rows(store, on->actions, actions->id, row);
    if (status != TS_OK) return status;
    return ts_kernel_cartpole(store, on->states, actions->id, on->lengths, &on->running);
}
