#ifndef TS_RANDOM_H
#define TS_RANDOM_H

#include <stdint.h>

/* The SplitMix64 output for a counter. It keeps no state, so a draw depends on its key alone. */
static inline uint64_t ts_random_bits(uint64_t key) {
    uint64_t bits = (key + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* In [0, 1). */
static inline float ts_random_unit(uint64_t key) {
    return (float)(int32_t)(ts_random_bits(key) >> 40) * 0x1p-24f;
}

#endif
