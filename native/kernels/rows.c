#include <string.h>

#include "call.h"

static bool has_rows(const ts_tensor *tensor, int32_t first, int32_t count) {
    return tensor->dtype != TS_STRING && tensor->shape.rank >= 1 && first >= 0 && count >= 0 &&
           (int64_t)first + count <= ts_rows(tensor);
}

static size_t bytes_of_rows(const ts_tensor *tensor, int32_t count) {
    return count ? tensor->bytes / (size_t)ts_rows(tensor) * (size_t)count : 0;
}

static char *row_at(const ts_tensor *tensor, int32_t row) {
    return (char *)ts_tensor_data(tensor) + bytes_of_rows(tensor, row);
}

ts_status ts_kernel_take_rows(ts_store *store, ts_handle *out, int64_t x_id, int32_t first,
                              int32_t count) {
    ts_call call = {.store = store};
    const ts_tensor *x = ts_call_find(&call, x_id);
    if (!x || !ts_call_require(&call, has_rows(x, first, count), "the rows are out of range"))
        return call.status;
    ts_shape shape = x->shape;
    shape.dims[0] = count;
    void *y = ts_call_output(&call, out, TS_OP_TAKE_ROWS, x->dtype, shape);
    if (y) memcpy(y, row_at(x, first), bytes_of_rows(x, count));
    return call.status;
}

ts_status ts_kernel_put_rows(ts_store *store, int64_t target_id, int64_t rows_id, int32_t first) {
    ts_call call = {.store = store};
    ts_tensor *target = ts_call_find(&call, target_id);
    const ts_tensor *rows = ts_call_find(&call, rows_id);
    if (call.status != TS_OK) return call.status;
    ts_call_require(&call, rows->dtype == target->dtype, "the dtypes differ");
    ts_call_require(&call, ts_same_shape_from(target, rows, 1), "the rows have the wrong shape");
    if (ts_call_require(&call, has_rows(target, first, ts_rows(rows)), "the rows are out of range"))
        memmove(row_at(target, first), ts_tensor_data(rows), rows->bytes);
    return call.status;
}
