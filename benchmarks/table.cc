// The shipped table under `fixed`, beside two hash maps under the same allocator rule.
// Each figure is the median of several rounds of CPU time, and the rounds take turns.
#include <absl/container/flat_hash_map.h>
#include <malloc.h>
#include <time.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <unordered_map>
#include <vector>

#include "random.h"
#include "table/id_policy.h"

namespace {

constexpr int ROUNDS = 5;
constexpr size_t OPERATIONS = 4'000'000;
constexpr size_t GROWN = 5'000'000;
char payload;

void require(bool condition) {
    if (!condition) abort();
}

double cpu_seconds() {
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

struct Shipped {
    ts_table table{};
    ts_ids ids;
    Shipped() { ts_ids_init(&ids, TS_POLICY_FIXED, 32); }
    ~Shipped() { ts_table_clear(&table, nullptr); }
    void jump(int32_t next) { ts_ids_jump(&ids, next); }
    int32_t insert() {
        int64_t id;
        require(ts_ids_insert(&ids, &table, &payload, &id) == TS_OK);
        return id;
    }
    bool find(int32_t id) { return ts_table_get(&table, id) == &payload; }
    bool erase(int32_t id) { return ts_ids_erase(&ids, &table, id); }
};

template <class Map> struct Hashed {
    Map map;
    uint32_t next = 0;
    void jump(int32_t to) { next = to; }
    int32_t insert() {
        for (;;) {
            int32_t id = next++;
            if (id != -1 && map.try_emplace(id, &payload).second) return id;
        }
    }
    bool find(int32_t id) {
        auto found = map.find(id);
        return found != map.end() && found->second == &payload;
    }
    bool erase(int32_t id) { return map.erase(id); }
};

using Standard = Hashed<std::unordered_map<int32_t, void *>>;
using Abseil = Hashed<absl::flat_hash_map<int32_t, void *>>;

struct Pattern {
    const char *name;
    size_t live;
    bool random;
    size_t survivor_every; // one handle in this many is never erased
    size_t leaked;         // a run of IDs in use, which the counter meets every million handles
};

// Nanoseconds for one look-up, one erase and one insert.
template <class Table> double churn(const Pattern &pattern) {
    constexpr size_t LAP = 1'000'000;
    auto table = std::make_unique<Table>();
    table->jump(INT32_MIN);
    for (size_t i = 0; i < pattern.leaked; i++) table->insert();
    table->jump(0);
    std::vector<int32_t> live(pattern.live);
    for (auto &id : live) id = table->insert();
    size_t oldest = 0, until_survivor = pattern.survivor_every;
    auto run = [&](size_t first, size_t count) {
        for (size_t i = first; i < first + count; i++) {
            size_t index = pattern.random ? (ts_random_bits(i) >> 32) * live.size() >> 32 : oldest;
            if (++oldest == live.size()) oldest = 0;
            require(table->find(live[index]));
            if (--until_survivor == 0) until_survivor = pattern.survivor_every;
            else require(table->erase(live[index]));
            live[index] = table->insert();
        }
    };
    run(OPERATIONS, 3 * pattern.live); // to the steady state, where random IDs are spread out
    double start = cpu_seconds();
    for (size_t done = 0; done < OPERATIONS; done += LAP) {
        if (pattern.leaked) table->jump(INT32_MAX - 1000);
        run(done, LAP);
    }
    return (cpu_seconds() - start) / OPERATIONS * 1e9;
}

constexpr Pattern FEW_LIVE = {"Oldest first, 64 live", 64, false, 0, 0};

// For the fast-forward's benchmark, which takes turns with this one.
void report_few_live() {
    std::vector<double> rounds;
    for (int round = 0; round < 5 * ROUNDS; round++) rounds.push_back(churn<Shipped>(FEW_LIVE));
    printf("%.3f\n", median(rounds));
}

void compare_patterns() {
    const Pattern patterns[] = {
        FEW_LIVE,
        {"Oldest first, 10,000 live", 10'000, false, 0, 0},
        {"Oldest first, 1M live", 1'000'000, false, 0, 0},
        {"At random, 10,000 live", 10'000, true, 0, 0},
        {"At random, 1M live", 1'000'000, true, 0, 0},
        {"One in 1,000 survives", 64, false, 1000, 0},
        {"Into 200,000 leaked IDs", 64, false, 0, 200'000},
    };
    double standard_logs = 0, abseil_logs = 0;
    printf("| Pattern | Ours, ns | Times as fast as std | as Abseil |\n|---|---|---|---|\n");
    for (const Pattern &pattern : patterns) {
        std::vector<double> ours, standard, abseil;
        for (int round = 0; round < ROUNDS; round++) {
            ours.push_back(churn<Shipped>(pattern));
            standard.push_back(churn<Standard>(pattern));
            abseil.push_back(churn<Abseil>(pattern));
        }
        double own = median(ours), over_std = median(standard) / own;
        double over_abseil = median(abseil) / own;
        printf("| %s | %.1f | %.1f | %.1f |\n", pattern.name, own, over_std, over_abseil);
        standard_logs += log(over_std) / std::size(patterns);
        abseil_logs += log(over_abseil) / std::size(patterns);
    }
    printf("| Geometric mean | | %.1f | %.1f |\n\n", exp(standard_logs), exp(abseil_logs));
}

// The slowest 100 inserts in a row: reading this clock costs more than an insert does.
template <class Table> double longest_pause_ms() {
    auto table = std::make_unique<Table>();
    double longest = 0, before = cpu_seconds();
    for (size_t done = 0; done < GROWN; done += 100) {
        for (int i = 0; i < 100; i++) table->insert();
        double now = cpu_seconds();
        longest = std::max(longest, now - before);
        before = now;
    }
    return longest * 1e3;
}

template <class Table> double bytes_an_entry(size_t entries, int32_t spacing) {
    size_t before = heap_bytes();
    auto table = std::make_unique<Table>();
    for (size_t i = 0; i < entries; i++) {
        table->jump(i * spacing);
        table->insert();
    }
    return double(heap_bytes() - before) / entries;
}

template <class Table> void report_growth(const char *name) {
    std::vector<double> pauses;
    for (int round = 0; round < ROUNDS; round++) {
        malloc_trim(0); // so that this round does not pay for what the last one freed
        pauses.push_back(longest_pause_ms<Table>());
    }
    printf("| %s | %.2f | %.1f | %.0f |\n", name, median(pauses), bytes_an_entry<Table>(GROWN, 1),
           bytes_an_entry<Table>(100'000, 1000));
}

} // namespace

int main(int count, char **arguments) {
    if (count == 2 && !strcmp(arguments[1], "few-live")) {
        report_few_live();
        return 0;
    }
    compare_patterns();
    printf("| Growing to 5M | Longest pause, ms | Bytes an entry, dense | One ID in 1,000 |\n");
    printf("|---|---|---|---|\n");
    report_growth<Shipped>("Ours");
    report_growth<Standard>("std::unordered_map");
    report_growth<Abseil>("absl::flat_hash_map");
}
