#include <string.h>

#include "census.h"
#include "check.h"
#include "functions.h"
#include "kernels/kernels.h"
#include "string_tensor.h"

static ts_store *store_of(ts_policy policy, int bits, size_t limit) {
    ts_store *store;
    CHECK(ts_store_create(policy, bits, limit, &store) == TS_OK);
    return store;
}

static ts_status upload(ts_store *store, float value, ts_handle *out) {
    return ts_store_upload(store, TS_FLOAT32, &(ts_shape){0}, &value, sizeof value, out);
}

/* LeakSanitizer makes the second half of this claim. */
static void legacy_leaks_and_orphans_and_close_frees_both(void) {
    ts_store *store = store_of(TS_POLICY_LEGACY, 8, SIZE_MAX);
    for (int i = 0; i < 512; i++) {
        ts_handle handle;
        CHECK(upload(store, (float)i, &handle) == TS_OK);
        CHECK(ts_store_release(store, handle.id, handle.serial) == TS_OK);
    }
    CHECK(store->table.count == 128 && store->live == 256 && store->collisions == 128);
    float stale;
    CHECK(ts_store_read(store, -128, &stale, sizeof stale) == TS_OK && stale == 128);
    ts_store_destroy(store);
}

static void the_limit_is_never_passed(void) {
    ts_store *store = store_of(TS_POLICY_FIXED, 32, 100000);
    ts_handle handle;
    ts_status status;
    while ((status = upload(store, 1, &handle)) == TS_OK) CHECK(ts_store_bytes(store) <= 100000);
    CHECK(status == TS_OVER_LIMIT && ts_store_bytes(store) > 90000);
    ts_store_destroy(store);
}

/* Returns whether the nth allocation came. */
static bool fill_with_one_failure(ts_policy policy, long nth) {
    ts_store *store = store_of(policy, 32, SIZE_MAX);
    ts_handle handles[150];
    ts_ids_jump(&store->ids, INT32_MAX - 70);
    fail_allocation(nth);
    for (size_t i = 0; i < 150; i++) {
        int64_t next = store->ids.next;
        ts_status status = upload(store, (float)i, &handles[i]);
        if (status == TS_OK) continue;
        CHECK(status == TS_NO_MEMORY && store->ids.next == next && store->live == i);
        CHECK(store->table.count == i && ts_table_is_consistent(&store->table));
        CHECK(upload(store, (float)i, &handles[i]) == TS_OK);
    }
    bool came = !failure_is_pending();
    fail_allocation(0);
    for (int i = 0; i < 150; i++) {
        float value;
        CHECK(ts_store_read(store, handles[i].id, &value, sizeof value) == TS_OK && value == i);
    }
    ts_store_destroy(store);
    return came;
}

static void a_failed_allocation_anywhere_leaves_the_table_intact(void) {
    for (ts_policy policy = TS_POLICY_LEGACY; policy <= TS_POLICY_WIDE; policy++) {
        long nth = 1;
        while (fill_with_one_failure(policy, nth)) nth++;
        CHECK(nth > 150);
    }
    ts_store *store;
    fail_allocation(1);
    CHECK(ts_store_create(TS_POLICY_FIXED, 32, SIZE_MAX, &store) == TS_NO_MEMORY);
}

static void run_every_kernel(ts_store *store, int64_t a, int64_t b, int64_t c, int *outcomes) {
    ts_handle out;
    int32_t running;
    outcomes[ts_kernel_binary(store, &out, a, b, TS_OP_DIV)]++;
    outcomes[ts_kernel_square(store, &out, a)]++;
    outcomes[ts_kernel_sum(store, &out, a, b)]++;
    outcomes[ts_kernel_take_rows(store, &out, a, 1, 2)]++;
    outcomes[ts_kernel_put_rows(store, a, b, 0)]++;
    outcomes[ts_kernel_matmul(store, &out, a, b, c % 2)]++;
    outcomes[ts_kernel_dense(store, &out, a, b, c, true)]++;
    outcomes[ts_kernel_tanh_backward(store, &out, a, b, c)]++;
    outcomes[ts_kernel_softmax(store, &out, a)]++;
    outcomes[ts_kernel_sample(store, &out, a, 7)]++;
    outcomes[ts_kernel_advantages(store, &out, a, 5, 0.99f)]++;
    outcomes[ts_kernel_policy_gradient(store, &out, a, b, c, 1)]++;
    outcomes[ts_kernel_adam(store, a, b, c, a, 1, 0.1f, 1e-4f)]++;
    outcomes[ts_kernel_cartpole(store, a, b, c, &running)]++;
}

/* The sanitizers make the claim: whatever an ID leads to, no kernel strays outside it. */
static void every_kernel_survives_every_wrong_tensor(void) {
    const ts_shape shapes[] = {{0, {0}},    {1, {0}},         {1, {1}},     {1, {4}},
                               {2, {4, 4}}, {2, {4, 19}},     {2, {19, 4}}, {2, {0, 4}},
                               {2, {4, 0}}, {4, {2, 1, 4, 4}}};
    const int count = 2 * sizeof shapes / sizeof *shapes;
    static const int32_t zeros[128];
    ts_store *store = store_of(TS_POLICY_FIXED, 32, SIZE_MAX);
    for (int i = 0; i < count; i++) {
        const ts_shape *shape = &shapes[i / 2];
        size_t bytes = sizeof(float);
        for (int axis = 0; axis < shape->rank; axis++) bytes *= (size_t)shape->dims[axis];
        ts_handle handle;
        CHECK(ts_store_upload(store, i % 2, shape, zeros, bytes, &handle) == TS_OK);
    }
    int outcomes[16] = {0};
    for (int a = -1; a < count; a++)
        for (int b = -1; b < count; b++)
            for (int c = -1; c < count; c++) run_every_kernel(store, a, b, c, outcomes);
    CHECK(outcomes[TS_OK] && outcomes[TS_BAD_ARGUMENT] && outcomes[TS_UNKNOWN_ID]);
    ts_store_destroy(store);
}

static void impossible_shapes_are_refused(void) {
    const ts_shape shapes[] = {{5, {1}}, {-1, {1}}, {1, {-4}}, {3, {0, INT32_MAX, INT32_MAX}}};
    ts_store *store = store_of(TS_POLICY_FIXED, 32, SIZE_MAX);
    ts_handle handle;
    for (int i = 0; i < 4; i++)
        CHECK(ts_store_upload(store, TS_FLOAT32, &shapes[i], "", 0, &handle) == TS_BAD_ARGUMENT);
    CHECK(store->ids.next == 0);
    ts_store_destroy(store);
}

static void an_overrun_stays_inside_the_guard_and_is_found_at_release(void) {
    static const char text[1000];
    ts_store *store = store_of(TS_POLICY_FIXED, 32, SIZE_MAX);
    for (size_t bytes = 0; bytes <= sizeof text; bytes++) {
        ts_handle string, rows;
        size_t excess = bytes > 48 ? bytes - 48 : 0;
        CHECK(ts_string_create(store, &string, 2) == TS_OK);
        CHECK(ts_string_write(store, string.id, text, bytes, true) ==
              (excess ? TS_NO_ROOM : TS_OK));
        const ts_tensor *intact = ts_store_find(store, string.id);
        CHECK(ts_guard_overrun(ts_tensor_data(intact), intact->bytes) == 0);
        CHECK(ts_string_write(store, string.id, text, bytes, false) == TS_OK);
        CHECK(ts_kernel_take_rows(store, &rows, string.id, 0, 1) == TS_BAD_ARGUMENT);
        CHECK(ts_store_release(store, string.id, string.serial) == (excess ? TS_OVERRUN : TS_OK));
        CHECK(store->overrun_bytes == (excess < 256 ? excess : 256) && store->live == 0);
    }
    ts_store_destroy(store);
}

static void functions_survive_a_failed_allocation_and_close_frees_them(void) {
    for (long nth = 1; nth < 220; nth++) {
        ts_store *store = store_of(TS_POLICY_FIXED, 32, SIZE_MAX);
        size_t made = 0;
        fail_allocation(nth);
        for (int i = 0; i < 200; i++) {
            int64_t handle;
            if (ts_function_instantiate(store, i / 2, 1, 4, &handle) != TS_OK) continue;
            CHECK(ts_function_invalidate(store, handle) == TS_OK);
            made++;
        }
        fail_allocation(0);
        CHECK(made >= 199 && store->functions.by_handle.count == made);
        CHECK(ts_table_is_consistent(&store->functions.by_key));
        CHECK(ts_table_is_consistent(&store->functions.by_handle));
        ts_store_destroy(store);
    }
}

static void a_fast_forward_leaks_through_the_guard_and_the_census_finds_it(void) {
    static ts_census census;
    ts_store *store = store_of(TS_POLICY_LEGACY, 16, SIZE_MAX);
    CHECK(ts_store_fast_forward(store, 32768 + 1000) == TS_OK);
    CHECK(ts_census_take(store, &census) == TS_OK && census.range_count == 1);
    CHECK(census.ranges[0].first == -32768 && census.ranges[0].tally.unowned_entries == 1000);
    ts_store_destroy(store);
}

static ts_status forward_one_by_one(ts_store *store, uint64_t count) {
    ts_status status = TS_OK;
    for (uint64_t i = 0; i < count && status == TS_OK; i++) {
        ts_handle handle;
        status = upload(store, 0, &handle);
        if (status == TS_OK) status = ts_store_release(store, handle.id, handle.serial);
    }
    return status;
}

static void check_same_tensor(const ts_tensor *a, const ts_tensor *b) {
    CHECK(b && a->id == b->id && a->serial == b->serial && a->step == b->step);
    CHECK(a->op == b->op && a->site == b->site && a->owned == b->owned && a->dtype == b->dtype);
    CHECK(a->bytes == b->bytes && a->shape.rank == b->shape.rank);
    CHECK(!memcmp(ts_tensor_data(a), ts_tensor_data(b), a->bytes));
}

static void check_same_entry(void *other_table, int64_t id, void *tensor) {
    check_same_tensor(tensor, ts_table_get(other_table, id));
}

static void check_same_store(ts_store *a, ts_store *b) {
    CHECK(a->ids.next == b->ids.next && a->ids.wraps == b->ids.wraps);
    CHECK(a->ids.freed_count == b->ids.freed_count && a->wrap_step == b->wrap_step);
    CHECK(a->allocated == b->allocated && a->live == b->live && a->table.count == b->table.count);
    CHECK(a->collisions == b->collisions && a->collision_id == b->collision_id);
    CHECK(ts_store_bytes(a) == ts_store_bytes(b) && ts_table_is_consistent(&a->table));
    CHECK(ts_table_visit(&a->table, check_same_entry, &b->table) == TS_OK);
    for (const ts_tensor *x = a->orphans, *y = b->orphans; x; x = x->next_orphan) {
        check_same_tensor(x, y);
        y = y->next_orphan;
    }
}

/* Returns how the last fast-forward ended. */
static ts_status forward_both_ways(ts_policy policy, int bits, size_t limit, int kept_a_round) {
    ts_store *fast = store_of(policy, bits, limit), *slow = store_of(policy, bits, limit);
    ts_status status = TS_OK;
    for (uint64_t round = 0; round < 40; round++) {
        ts_handle kept;
        for (int i = 0; i < kept_a_round; i++)
            CHECK(upload(fast, 1, &kept) == upload(slow, 1, &kept));
        if (round == 5) {
            ts_ids_jump(&fast->ids, fast->ids.max - 100);
            ts_ids_jump(&slow->ids, slow->ids.max - 100);
        }
        fast->step = slow->step = round;
        status = ts_store_fast_forward(fast, round * round);
        CHECK(status == forward_one_by_one(slow, round * round));
        check_same_store(fast, slow);
    }
    ts_store_destroy(fast);
    ts_store_destroy(slow);
    return status;
}

static void a_fast_forward_equals_uploads_and_releases_one_by_one(void) {
    const int widths[] = {8, 12, 32};
    int endings[16] = {0};
    for (ts_policy policy = TS_POLICY_LEGACY; policy <= TS_POLICY_WIDE; policy++) {
        for (int width = 0; width < 3; width++) {
            endings[forward_both_ways(policy, widths[width], SIZE_MAX, 1)]++;
            endings[forward_both_ways(policy, widths[width], SIZE_MAX, 9)]++;
            /* Around the sizes at which one more page or branch passes the limit. */
            for (size_t limit = 17000; limit < 40000; limit += 500)
                endings[forward_both_ways(policy, widths[width], limit, 1)]++;
        }
    }
    CHECK(endings[TS_OK] && endings[TS_OVER_LIMIT] && endings[TS_IDS_EXHAUSTED]);
}

int main(void) {
    RUN(legacy_leaks_and_orphans_and_close_frees_both);
    RUN(the_limit_is_never_passed);
    RUN(a_failed_allocation_anywhere_leaves_the_table_intact);
    RUN(every_kernel_survives_every_wrong_tensor);
    RUN(impossible_shapes_are_refused);
    RUN(an_overrun_stays_inside_the_guard_and_is_found_at_release);
    RUN(functions_survive_a_failed_allocation_and_close_frees_them);
    RUN(a_fast_forward_leaks_through_the_guard_and_the_census_finds_it);
    RUN(a_fast_forward_equals_uploads_and_releases_one_by_one);
}
