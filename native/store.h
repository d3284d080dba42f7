/* The store owns tensor memory, and names each tensor by an ID from its policy.
 *
 * A tensor is *live* from its allocation until it is freed. It is *native* while the table holds
 * it. One whose insert collided is an *orphan*: live, and out of reach of every ID. The store
 * keeps a list of those only so that ts_store_close can free them.
 *
 * A tensor's *serial* is never reused. Calls find tensors by ID alone, as a real binding does;
 * serials let an observer tell whose tensor an ID leads to.
 */
#ifndef TS_STORE_H
#define TS_STORE_H

#include "table/id_policy.h"

enum { TS_MAX_RANK = 4, TS_MAX_SITES = 16, TS_MAX_INPUTS = 4, TS_MAX_OUTPUTS = 5 };

typedef enum { TS_FLOAT32, TS_INT32, TS_STRING } ts_dtype;

/* What made a tensor. The host derives the names that it shows from these. */
typedef enum {
    TS_OP_UPLOAD,
    TS_OP_ADD,
    TS_OP_SUB,
    TS_OP_MUL,
    TS_OP_DIV,
    TS_OP_SQUARE,
    TS_OP_SUM,
    TS_OP_TAKE_ROWS,
    TS_OP_MATMUL,
    TS_OP_DENSE,
    TS_OP_TANH_BACKWARD,
    TS_OP_SOFTMAX,
    TS_OP_SAMPLE,
    TS_OP_ADVANTAGES,
    TS_OP_POLICY_GRADIENT,
    TS_OP_STRING,
    TS_OP_RUN_FUNCTION,
    TS_OP_COUNT,
} ts_op;

typedef struct {
    int32_t rank;
    int32_t dims[TS_MAX_RANK];
} ts_shape;

/* The header of one heap block; `bytes` of data follow it. */
typedef struct ts_tensor {
    int64_t id;
    uint64_t serial;
    uint64_t step;
    size_t bytes;
    struct ts_tensor *next_orphan;
    ts_shape shape;
    uint8_t dtype;
    uint8_t op;
    uint8_t site;
    bool owned; /* a host tensor still refers to it */
} ts_tensor;

typedef struct {
    int64_t id;
    uint64_t serial;
} ts_handle;

typedef struct {
    int32_t count;
    ts_handle handles[TS_MAX_OUTPUTS];
} ts_outputs;

/* See functions.h. */
typedef struct {
    size_t bytes;
    size_t invalid;
    int64_t next_handle;
    ts_table by_key, by_handle;
} ts_functions;

typedef struct {
    /* Set by the host. */
    uint64_t step; /* stamped on each new tensor, as is `site` */
    uint8_t site;
    size_t limit;
    size_t host_bytes; /* held outside the store, but counted toward the limit */

    /* Read by the host. */
    uint64_t allocated;
    size_t live;
    uint64_t forwarded; /* the part of `allocated` that ts_store_fast_forward made */
    /* Of tensors alone; see ts_store_bytes. Next to `live`, GCC would update both with one wide
     * load, which stalls on the narrow stores before it. */
    size_t bytes;
    uint64_t collisions;
    int64_t collision_id;
    uint64_t collision_step, wrap_step;
    int64_t culprit;               /* the ID behind the last TS_UNKNOWN_ID or TS_NO_FUNCTION */
    const char *complaint;         /* the reason for the last TS_BAD_ARGUMENT */
    int64_t inputs[TS_MAX_INPUTS]; /* of the kernel that made that complaint */
    int32_t input_count;
    ts_tensor damaged; /* the header behind the last TS_OVERRUN */
    size_t overrun_bytes;

    ts_tensor *orphans;
    ts_tensor *spare_scalar;
    ts_ids ids;
    ts_table table;
    ts_functions functions;
} ts_store;

ts_status ts_store_create(ts_policy policy, int id_bits, size_t limit, ts_store **store);

/* Frees every tensor, leaked and orphaned ones too. Later calls fail, but are safe. */
void ts_store_close(ts_store *store);
void ts_store_destroy(ts_store *store);

/* Tensors with their headers, function instances, and the tables that hold them. */
size_t ts_store_bytes(const ts_store *store);

/* Whether `bytes` more would stay within the limit. */
bool ts_store_has_room(const ts_store *store, size_t bytes);

ts_status ts_store_upload(ts_store *store, ts_dtype dtype, const ts_shape *shape, const void *data,
                          size_t bytes, ts_handle *out);

/* The tensor under `id`, or null. */
ts_tensor *ts_store_find(ts_store *store, int64_t id);

/* Copies out the data; `bytes` must be its exact size. */
ts_status ts_store_read(ts_store *store, int64_t id, void *data, size_t bytes);

/* The host lets go of a handle. If the policy's guard passes, whatever is under `id` is freed. */
ts_status ts_store_release(ts_store *store, int64_t id, uint64_t serial);

/* Releases each in turn, and reports the first that fails. */
ts_status ts_store_release_outputs(ts_store *store, const ts_outputs *outputs);

/* Leaves the store as `count` uploads and releases of a scalar would. Each takes an ID from the
 * policy, enters the table, and meets the guard. */
ts_status ts_store_fast_forward(ts_store *store, uint64_t count);

/* For kernels: a new tensor, already in the table, whose data the caller must fill. */
ts_status ts_store_allocate(ts_store *store, ts_op op, ts_dtype dtype, const ts_shape *shape,
                            ts_handle *out, ts_tensor **tensor);

static inline void *ts_tensor_data(const ts_tensor *tensor) { return (void *)(tensor + 1); }

/* The heap block of a tensor with this much data, as a 64-bit malloc lays it out. Without the size
 * word and the padding, a gigabyte of leaked scalars would take 15% more than the limit. */
static inline size_t ts_block_bytes(size_t data_bytes) {
    return (sizeof(size_t) + sizeof(ts_tensor) + data_bytes + 15) / 16 * 16;
}

static inline ts_status ts_store_refuse(ts_store *store, const char *complaint) {
    store->complaint = complaint;
    store->input_count = 0;
    return TS_BAD_ARGUMENT;
}

#endif
