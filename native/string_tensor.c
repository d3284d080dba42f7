#include "string_tensor.h"

#include <string.h>

#include "kernels/call.h"

static size_t capacity_of(const ts_tensor *tensor) { return tensor->bytes - TS_STRING_GUARD_BYTES; }

ts_status ts_string_create(ts_store *store, ts_handle *out, int32_t cells) {
    ts_call call = {.store = store};
    int64_t capacity = (int64_t)cells * TS_STRING_CELL_BYTES;
    if (!ts_call_require(&call, cells > 0 && capacity + TS_STRING_GUARD_BYTES <= INT32_MAX,
                         "the number of cells is out of range"))
        return call.status;
    ts_shape shape = ts_vector((int32_t)capacity + TS_STRING_GUARD_BYTES);
    char *data = ts_call_output(&call, out, TS_OP_STRING, TS_STRING, shape);
    if (!data) return call.status;
    memset(data, 0, (size_t)capacity);
    ts_guard_fill(data, (size_t)capacity + TS_STRING_GUARD_BYTES);
    return TS_OK;
}

ts_status ts_string_write(ts_store *store, int64_t id, const char *text, size_t bytes,
                          bool checked) {
    ts_call call = {.store = store};
    ts_tensor *tensor = ts_call_find(&call, id);
    if (!tensor || !ts_call_require(&call, tensor->dtype == TS_STRING, "not a string tensor"))
        return call.status;
    if (checked && bytes > capacity_of(tensor)) return TS_NO_ROOM;
    memset(ts_tensor_data(tensor), 0, capacity_of(tensor));
    memcpy(ts_tensor_data(tensor), text, bytes < tensor->bytes ? bytes : tensor->bytes);
    return TS_OK;
}
