/* A libFuzzer target: arbitrary calls, IDs, shapes and allocation failures against the C API. */
#include "census.h"
#include "check.h"
#include "functions.h"
#include "kernels/kernels.h"
#include "string_tensor.h"

enum { LIMIT = 1 << 20, MAX_DATA = 4096, RECENT = 16 };

typedef struct {
    const uint8_t *data;
    size_t left;
    ts_store *store;
    ts_handle recent[RECENT];
    size_t made;
} fuzz;

static uint8_t byte(fuzz *f) { return f->left ? (f->left--, *f->data++) : 0; }

/* Mostly small, sometimes an extreme, sometimes anything. */
static int64_t number(fuzz *f) {
    static const int64_t edges[] = {-1, -5, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 127, 65536};
    uint8_t choice = byte(f);
    if (choice < 224) return choice % 7 == 6 ? choice / 7 : choice % 7;
    if (choice < 248) return edges[choice % 8];
    uint64_t bits = 0;
    for (int i = 0; i < 8; i++) bits = bits << 8 | byte(f);
    return (int64_t)bits;
}

static int64_t id(fuzz *f) {
    uint8_t choice = byte(f);
    return choice < 240 ? f->recent[choice % RECENT].id : number(f);
}

static ts_status upload(fuzz *f, ts_handle *out) {
    static int32_t data[MAX_DATA / sizeof(int32_t)];
    ts_shape shape = {(int32_t)number(f), {0}};
    size_t bytes = sizeof *data;
    for (int axis = 0; axis < shape.rank && axis < TS_MAX_RANK; axis++)
        bytes *= (size_t)(shape.dims[axis] = (int32_t)number(f));
    bytes %= MAX_DATA;
    for (size_t i = 0; i < bytes / sizeof *data; i++) data[i] = i < 8 ? (int32_t)number(f) : 0;
    return ts_store_upload(f->store, byte(f) % 3, &shape, data, bytes, out);
}

static ts_status rollout(fuzz *f) {
    ts_outputs outputs;
    /* The starters in their right places, each swapped for any other ID now and then. */
    int64_t ids[9];
    for (int i = 0; i < 9; i++) ids[i] = byte(f) < 224 ? i : id(f);
    ts_rollout on = {ids[0], ids[1], ids[2], ids[3], ids[4], {ids[5], ids[6], ids[7], ids[8]}, 0};
    ts_kernel_rollout(f->store, &outputs, &on, (int32_t)number(f), 0);
    ts_store_release_outputs(f->store, &outputs);
    return TS_OK; /* it may spend IDs even when it fails */
}

static ts_status call(fuzz *f, ts_handle *out) {
    static char scratch[MAX_DATA];
    static ts_census census;
    ts_store *s = f->store;
    uint8_t which = byte(f) % 32;
    if (which == 28) return rollout(f);
    if (which > 28) return upload(f, out);
    int64_t a = id(f), b = id(f), c = id(f), n = number(f), m = number(f), handle;
    int32_t running;
    switch (which) {
    case 0: return ts_kernel_binary(s, out, a, b, (ts_op)(n & 7));
    case 1: return ts_kernel_square(s, out, a);
    case 2: return ts_kernel_sum(s, out, a, b);
    case 3: return ts_kernel_take_rows(s, out, a, (int32_t)n, (int32_t)m);
    case 4: return ts_kernel_put_rows(s, a, b, (int32_t)n);
    case 5: return ts_kernel_matmul(s, out, a, b, n & 1);
    case 6: return ts_kernel_dense(s, out, a, b, c, n & 1);
    case 7: return ts_kernel_tanh_backward(s, out, a, b, c);
    case 8: return ts_kernel_softmax(s, out, a);
    case 9: return ts_kernel_sample(s, out, a, (uint64_t)n);
    case 10: return ts_kernel_advantages(s, out, a, (int32_t)n, (float)m);
    case 11: return ts_kernel_policy_gradient(s, out, a, b, c, (float)n);
    case 12: return ts_kernel_adam(s, a, b, c, id(f), n, (float)m, 0);
    case 13: return ts_kernel_cartpole(s, a, b, c, &running);
    case 14: return ts_store_read(s, a, scratch, (size_t)n * 4 % MAX_DATA);
    case 15:
    case 16: return ts_store_release(s, a, (uint64_t)n);
    case 17: return ts_ids_jump(&s->ids, n);
    case 18: return ts_ids_switch(&s->ids, (ts_policy)(n & 7));
    case 19: return ts_store_fast_forward(s, (uint64_t)n % 300);
    case 20: return ts_string_create(s, out, (int32_t)n);
    case 21: return ts_string_write(s, a, scratch, (size_t)n * 9 % MAX_DATA, m & 1);
    case 22: return ts_function_instantiate(s, n, 0, (uint32_t)m, &handle);
    case 23: return ts_function_run(s, out, a, n);
    case 24: return m & 1 ? ts_function_release(s, n) : ts_function_invalidate(s, n);
    case 25: return ts_census_take(s, &census);
    case 26: fail_allocation(1 + (long)((uint64_t)n % 4)); return TS_OK;
    default:
        if (n == INT64_MIN) ts_store_close(s);
        return TS_OK;
    }
}

/* Tensors that fit the kernels, or chance would seldom get past their checks. */
static void upload_starters(fuzz *f) {
    static const struct {
        ts_dtype dtype;
        int32_t rows, columns;
    } starters[] = {{TS_FLOAT32, 3, 4}, {TS_INT32, 3, 0},   {TS_FLOAT32, 4, 0}, {TS_FLOAT32, 6, 4},
                    {TS_INT32, 6, 0},   {TS_FLOAT32, 4, 3}, {TS_FLOAT32, 3, 0}, {TS_FLOAT32, 3, 2},
                    {TS_FLOAT32, 2, 0}, {TS_INT32, 3, 0}};
    float data[24];
    for (size_t i = 0; i < sizeof starters / sizeof *starters; i++) {
        int32_t rows = starters[i].rows, columns = starters[i].columns;
        for (int j = 0; j < 24; j++) data[j] = starters[i].dtype == TS_INT32 ? 0 : 0.1f;
        ts_shape shape = {columns ? 2 : 1, {rows, columns}};
        size_t bytes = sizeof *data * (size_t)(rows * (columns ? columns : 1));
        ts_handle *out = &f->recent[f->made++];
        CHECK(ts_store_upload(f->store, starters[i].dtype, &shape, data, bytes, out) == TS_OK);
    }
}

static void check_the_books(const ts_store *store) {
    static ts_census census;
    CHECK(ts_census_take(store, &census) == TS_OK);
    CHECK(census.table.entries == store->table.count);
    CHECK(census.table.entries + census.orphans.entries == store->live);
    CHECK(census.table.bytes + census.orphans.bytes == store->bytes);
    CHECK(ts_table_is_consistent(&store->table));
    CHECK(ts_table_is_consistent(&store->functions.by_key));
    CHECK(ts_table_is_consistent(&store->functions.by_handle));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz f = {.data = data, .left = size};
    ts_policy policy = byte(&f) % 6;
    if (ts_store_create(policy, byte(&f) % 2 ? 8 : 32, LIMIT, &f.store) != TS_OK) return 0;
    upload_starters(&f);
    while (f.left) {
        ts_handle out = {0};
        uint64_t allocated = f.store->allocated - f.store->forwarded;
        ts_status status = call(&f, &out);
        if (out.serial) f.recent[f.made++ % RECENT] = out;
        CHECK(status == TS_OK || f.store->allocated - f.store->forwarded == allocated);
        CHECK(ts_store_bytes(f.store) <= LIMIT);
    }
    fail_allocation(0);
    check_the_books(f.store);
    ts_store_destroy(f.store);
    return 0;
}
