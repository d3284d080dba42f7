#include "check.h"
#include "random.h"
#include "table/id_policy.h"

static ts_table table;
static char values[4096];

static void distant_ids_stay_apart(void) {
    /* Among them, IDs that share a bucket and IDs that agree in their low 32 bits. */
    const int64_t ids[] = {0,         -1,        1 << 27,   2 << 27,  INT64_C(1) << 32,
                           INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    const size_t count = sizeof ids / sizeof *ids;
    for (size_t i = 0; i < count; i++) CHECK(ts_table_insert(&table, ids[i], values + i) == TS_OK);
    for (size_t i = 0; i < count; i++) {
        CHECK(ts_table_insert(&table, ids[i], values + 100) == TS_ID_IN_USE);
        CHECK(ts_table_erase(&table, ids[i]) == values + i);
        CHECK(!ts_table_get(&table, ids[i]) && !ts_table_erase(&table, ids[i]));
        CHECK(ts_table_is_consistent(&table));
    }
    ts_table_clear(&table, NULL);
}

static void random_calls_agree_with_an_array(void) {
    static bool present[4096];
    for (uint64_t call = 0; call < 200000; call++) {
        uint64_t bits = ts_random_bits(call), index = bits % 4096;
        int64_t id = ((int64_t)index - 2048) * (index % 3 ? 1 : 100003);
        CHECK(ts_table_get(&table, id) == (present[index] ? values + index : NULL));
        if (present[index]) CHECK(ts_table_erase(&table, id) == values + index);
        else CHECK(ts_table_insert(&table, id, values + index) == TS_OK);
        present[index] = !present[index];
        if (call % 10000 == 0) CHECK(ts_table_is_consistent(&table));
    }
    ts_table_clear(&table, NULL);
}

static void memory_is_given_back_as_entries_go(void) {
    for (int64_t id = 0; id < 1000000; id++) CHECK(ts_table_insert(&table, id, values) == TS_OK);
    CHECK(table.bytes > 8000000);
    for (int64_t id = 0; id < 1000000; id++) CHECK(ts_table_erase(&table, id));
    CHECK(table.bytes <= (TS_TABLE_SPARES + 1) * TS_TABLE_MAX_GROWTH);
    ts_table_clear(&table, NULL);
}

static void record(void *cursor, int64_t id, void *value) {
    (void)value;
    *(*(int64_t **)cursor)++ = id;
}

static void a_visit_follows_the_counter(void) {
    const int64_t in_order[] = {0, 5, 70000, 1 << 27, INT32_MAX, INT32_MIN, -1};
    for (int i = 6; i >= 0; i--) ts_table_insert(&table, in_order[i], values);
    int64_t seen[7], *cursor = seen;
    CHECK(ts_table_visit(&table, record, &cursor) == TS_OK && cursor == seen + 7);
    for (int i = 0; i < 7; i++) CHECK(seen[i] == in_order[i]);
    ts_table_clear(&table, NULL);
}

static int64_t insert(ts_ids *ids) {
    int64_t id;
    CHECK(ts_ids_insert(ids, &table, values, &id) == TS_OK);
    return id;
}

static void every_counter_wraps_without_overflow(void) {
    for (ts_policy policy = TS_POLICY_LEGACY; policy <= TS_POLICY_WIDE; policy++) {
        ts_ids ids;
        CHECK(ts_ids_init(&ids, policy, 32) == TS_OK);
        if (policy == TS_POLICY_POOL) continue;
        bool wide = policy == TS_POLICY_WIDE;
        CHECK(ts_ids_jump(&ids, wide ? INT64_MAX : INT32_MAX) == TS_OK);
        CHECK(insert(&ids) == (wide ? INT64_MAX : INT32_MAX));
        CHECK(insert(&ids) == (wide ? INT64_MIN + 1 : INT32_MIN) && ids.wraps == 1);
        ts_table_clear(&table, NULL);
    }
}

static void fixed_skips_a_run_of_leaked_ids_and_the_sentinel(void) {
    ts_ids ids;
    ts_ids_init(&ids, TS_POLICY_FIXED, 32);
    for (int64_t id = -200000; id < 3; id++)
        if (id != -1) ts_table_insert(&table, id, values);
    ts_ids_jump(&ids, -200000);
    CHECK(insert(&ids) == 3);
    ts_table_clear(&table, NULL);
}

static void a_full_space_is_an_error_until_an_id_is_freed(void) {
    const ts_policy policies[] = {TS_POLICY_FIXED, TS_POLICY_POOL};
    const int capacities[] = {255, 128};
    for (int i = 0; i < 2; i++) {
        ts_ids ids;
        int64_t id;
        ts_ids_init(&ids, policies[i], 8);
        for (int n = 0; n < capacities[i]; n++) CHECK(insert(&ids) != -1);
        CHECK(ts_ids_insert(&ids, &table, values, &id) == TS_IDS_EXHAUSTED);
        CHECK(ts_ids_erase(&ids, &table, 77));
        CHECK(insert(&ids) == 77);
        ts_ids_discard(&ids);
        ts_table_clear(&table, NULL);
    }
}

static void the_next_collision_is_the_one_that_a_counter_would_meet(void) {
    static ts_table table;
    const int64_t used[] = {-131072, -70000, -1, 63, 64, 32768, 131071};
    ts_ids ids;
    CHECK(ts_ids_init(&ids, TS_POLICY_LEGACY, 18) == TS_OK);
    int64_t found;
    CHECK(!ts_ids_find_collision(&ids, &table, UINT32_MAX, &found));
    for (size_t i = 0; i < sizeof used / sizeof *used; i++) {
        CHECK(ts_table_insert(&table, used[i], &table) == TS_OK);
        for (ids.next = ids.min; ids.next <= ids.max; ids.next += 16383) {
            ts_ids walker = ids;
            uint32_t ids_before = 0;
            for (; !ts_table_get(&table, walker.next); ids_before++)
                ts_ids_advance_past(&walker, walker.next);
            CHECK(!ts_ids_find_collision(&ids, &table, ids_before, &found));
            CHECK(ts_ids_find_collision(&ids, &table, ids_before + 1, &found));
            CHECK(found == walker.next);
        }
    }
    ts_table_clear(&table, NULL);
}

int main(void) {
    RUN(the_next_collision_is_the_one_that_a_counter_would_meet);
    RUN(distant_ids_stay_apart);
    RUN(random_calls_agree_with_an_array);
    RUN(memory_is_given_back_as_entries_go);
    RUN(a_visit_follows_the_counter);
    RUN(every_counter_wraps_without_overflow);
    RUN(fixed_skips_a_run_of_leaked_ids_and_the_sentinel);
    RUN(a_full_space_is_an_error_until_an_id_is_freed);
}
