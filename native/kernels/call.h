/* The checks that every kernel starts with. The first complaint sticks, so a kernel can fetch all
 * of its inputs and then test once. */
#ifndef TS_CALL_H
#define TS_CALL_H

#include "kernels.h"

enum { TS_ANY_RANK = -1 };

typedef struct {
    ts_store *store;
    ts_status status;
    int32_t input_count;
} ts_call;

/* Whether the call may go on. */
static inline bool ts_call_require(ts_call *call, bool condition, const char *complaint) {
    if (call->status == TS_OK && !condition) call->status = ts_store_refuse(call->store, complaint);
    call->store->input_count = call->input_count;
    return call->status == TS_OK;
}

/* An unknown ID outranks a complaint: a binding looks up all inputs before it runs the kernel. */
static inline ts_tensor *ts_call_find(ts_call *call, int64_t id) {
    if (call->status == TS_UNKNOWN_ID) return NULL;
    ts_tensor *tensor = ts_store_find(call->store, id);
    if (!tensor) call->status = TS_UNKNOWN_ID;
    assert(call->input_count < TS_MAX_INPUTS);
    call->store->inputs[call->input_count++] = id;
    return tensor;
}

static inline ts_tensor *ts_call_input(ts_call *call, int64_t id, ts_dtype dtype, int rank) {
    ts_tensor *tensor = ts_call_find(call, id);
    if (!tensor) return NULL;
    ts_call_require(call, tensor->dtype == dtype,
                    dtype == TS_FLOAT32 ? "wrong dtype where float32 is needed"
                                        : "wrong dtype where int32 is needed");
    ts_call_require(call, rank == TS_ANY_RANK || tensor->shape.rank == rank,
                    "an input has the wrong rank");
    return tensor;
}

/* The data of a new tensor. Null if the call has failed, or if there is nothing to compute. */
static inline void *ts_call_output(ts_call *call, ts_handle *out, ts_op op, ts_dtype dtype,
                                   ts_shape shape) {
    ts_tensor *tensor = NULL;
    if (call->status == TS_OK)
        call->status = ts_store_allocate(call->store, op, dtype, &shape, out, &tensor);
    return tensor && tensor->bytes ? ts_tensor_data(tensor) : NULL;
}

static inline size_t ts_elements(const ts_tensor *tensor) { return tensor->bytes / sizeof(float); }

static inline int32_t ts_rows(const ts_tensor *tensor) { return tensor->shape.dims[0]; }

static inline int32_t ts_columns(const ts_tensor *tensor) { return tensor->shape.dims[1]; }

static inline ts_shape ts_vector(int32_t length) { return (ts_shape){1, {length}}; }

static inline ts_shape ts_matrix(int32_t rows, int32_t columns) {
    return (ts_shape){2, {rows, columns}};
}

static inline bool ts_same_shape_from(const ts_tensor *a, const ts_tensor *b, int first_axis) {
    if (a->shape.rank != b->shape.rank) return false;
    for (int axis = first_axis; axis < a->shape.rank; axis++)
        if (a->shape.dims[axis] != b->shape.dims[axis]) return false;
    return true;
}

static inline bool ts_all_below(const ts_tensor *indices, int32_t limit) {
    const int32_t *index = ts_tensor_data(indices);
    bool all = true;
    for (size_t i = 0; i < ts_elements(indices); i++) all &= (uint32_t)index[i] < (uint32_t)limit;
    return all;
}

#endif
