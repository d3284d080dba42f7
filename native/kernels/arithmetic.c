#include <string.h>

#include "call.h"

/* A shape padded in front to four axes. An axis of length 1 has stride 0, so it broadcasts. */
typedef struct {
    size_t dims[TS_MAX_RANK];
    size_t strides[TS_MAX_RANK];
} layout;

static layout layout_of(const ts_shape *shape) {
    layout result;
    size_t stride = 1;
    for (int axis = TS_MAX_RANK - 1, own = shape->rank - 1; axis >= 0; axis--, own--) {
        result.dims[axis] = own >= 0 ? (size_t)shape->dims[own] : 1;
        result.strides[axis] = result.dims[axis] == 1 ? 0 : stride;
        stride *= result.dims[axis];
    }
    return result;
}

static size_t layout_row(const layout *of, size_t i, size_t j, size_t k) {
    return i * of->strides[0] + j * of->strides[1] + k * of->strides[2];
}

static bool broadcast(const ts_shape *a, const ts_shape *b, ts_shape *result) {
    *result = (ts_shape){a->rank > b->rank ? a->rank : b->rank, {0}};
    for (int back = 1; back <= result->rank; back++) {
        int32_t left = back <= a->rank ? a->dims[a->rank - back] : 1;
        int32_t right = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (left != right && left != 1 && right != 1) return false;
        result->dims[result->rank - back] = left == 1 ? right : left;
    }
    return true;
}

static void combine_row(ts_op op, float *y, const float *a, size_t a_stride, const float *b,
                        size_t b_stride, size_t length) {
    for (size_t i = 0; i < length; i++, a += a_stride, b += b_stride) {
        switch (op) {
        case TS_OP_ADD: y[i] = *a + *b; break;
        case TS_OP_SUB: y[i] = *a - *b; break;
        case TS_OP_MUL: y[i] = *a * *b; break;
        default: y[i] = *a / *b;
        }
    }
}

static void combine(ts_op op, float *y, const ts_shape *shape, const ts_tensor *a,
                    const ts_tensor *b) {
    layout all = layout_of(shape), left = layout_of(&a->shape), right = layout_of(&b->shape);
    const float *a_data = ts_tensor_data(a), *b_data = ts_tensor_data(b);
    for (size_t i = 0; i < all.dims[0]; i++)
        for (size_t j = 0; j < all.dims[1]; j++)
            for (size_t k = 0; k < all.dims[2]; k++, y += all.dims[3])
                combine_row(op, y, a_data + layout_row(&left, i, j, k), left.strides[3],
                            b_data + layout_row(&right, i, j, k), right.strides[3], all.dims[3]);
}

ts_status ts_kernel_binary(ts_store *store, ts_handle *out, int64_t a_id, int64_t b_id, ts_op op) {
    ts_call call = {.store = store};
    const ts_tensor *a = ts_call_input(&call, a_id, TS_FLOAT32, TS_ANY_RANK);
    const ts_tensor *b = ts_call_input(&call, b_id, TS_FLOAT32, TS_ANY_RANK);
    if (!ts_call_require(&call, op >= TS_OP_ADD && op <= TS_OP_DIV, "not a binary op"))
        return call.status;
    ts_shape shape;
    ts_call_require(&call, broadcast(&a->shape, &b->shape, &shape), "the shapes do not broadcast");
    float *y = ts_call_output(&call, out, op, TS_FLOAT32, shape);
    if (y) combine(op, y, &shape, a, b);
    return call.status;
}

ts_status ts_kernel_square(ts_store *store, ts_handle *out, int64_t x_id) {
    ts_call call = {.store = store};
    const ts_tensor *x = ts_call_input(&call, x_id, TS_FLOAT32, TS_ANY_RANK);
    if (call.status != TS_OK) return call.status;
    float *y = ts_call_output(&call, out, TS_OP_SQUARE, TS_FLOAT32, x->shape);
    const float *values = ts_tensor_data(x);
    for (size_t i = 0; y && i < ts_elements(x); i++) y[i] = values[i] * values[i];
    return call.status;
}

/* `kept` has 1 for each summed axis; `result` leaves those axes out. */
static bool reduce_shape(const ts_shape *shape, const ts_tensor *axes, ts_shape *kept,
                         ts_shape *result) {
    bool summed[TS_MAX_RANK] = {false};
    const int32_t *listed = ts_tensor_data(axes);
    for (size_t i = 0; i < ts_elements(axes); i++) {
        int32_t axis = listed[i] < 0 ? listed[i] + shape->rank : listed[i];
        if (axis < 0 || axis >= shape->rank || summed[axis]) return false;
        summed[axis] = true;
    }
    *kept = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (summed[axis]) kept->dims[axis] = 1;
        else result->dims[result->rank++] = shape->dims[axis];
    }
    return true;
}

static void accumulate_row(float *restrict y, size_t y_stride, const float *restrict x,
                           size_t length) {
    if (y_stride) {
        for (size_t i = 0; i < length; i++) y[i] += x[i];
        return;
    }
    double total = 0;
    for (size_t i = 0; i < length; i++) total += x[i];
    *y += (float)total;
}

static void reduce(float *y, const ts_shape *kept, const ts_tensor *x) {
    layout all = layout_of(&x->shape), into = layout_of(kept);
    memset(y, 0, into.dims[0] * into.dims[1] * into.dims[2] * into.dims[3] * sizeof *y);
    if (!x->bytes) return;
    const float *row = ts_tensor_data(x);
    for (size_t i = 0; i < all.dims[0]; i++)
        for (size_t j = 0; j < all.dims[1]; j++)
            for (size_t k = 0; k < all.dims[2]; k++, row += all.dims[3])
                accumulate_row(y + layout_row(&into, i, j, k), into.strides[3], row, all.dims[3]);
}

ts_status ts_kernel_sum(ts_store *store, ts_handle *out, int64_t x_id, int64_t axes_id) {
    ts_call call = {.store = store};
    const ts_tensor *x = ts_call_input(&call, x_id, TS_FLOAT32, TS_ANY_RANK);
    const ts_tensor *axes = ts_call_input(&call, axes_id, TS_INT32, 1);
    if (call.status != TS_OK) return call.status;
    ts_shape kept = {0}, shape = {0};
    ts_call_require(&call, reduce_shape(&x->shape, axes, &kept, &shape),
                    "an axis is out of range or repeated");
    float *y = ts_call_output(&call, out, TS_OP_SUM, TS_FLOAT32, shape);
    if (y) reduce(y, &kept, x);
    return call.status;
}
