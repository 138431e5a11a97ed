/* The 32-bit amounts and times in which history is kept. */
#ifndef PLIMSOLL_PACKED_H
#define PLIMSOLL_PACKED_H

#include <stdbool.h>

#include "common/amount.h"
#include "plimsoll_history.h"

enum { KIB = 1024, SECOND_MS = 1000 };

static inline uint32_t narrow(int64_t value)
{
    return (uint32_t)least(amount(value), UINT32_MAX);
}

/* At least 1, because 0 means that nothing is known. */
static inline uint32_t packed(int32_t r, int64_t used)
{
    return narrow(most(r == PL_MEMORY ? (amount(used) + KIB - 1) / KIB : used, 1));
}

static inline int64_t unpacked(int32_t r, int64_t value)
{
    return r == PL_MEMORY ? value * KIB : value;
}

static inline uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static inline uint32_t now_s(struct pl_period period)
{
    return narrow(period.now_ms / SECOND_MS);
}

static inline int64_t age_ms(uint32_t at_s, struct pl_period period)
{
    return ((int64_t)now_s(period) - at_s) * SECOND_MS;
}

static inline bool expired(uint32_t at_s, struct pl_period period)
{
    return age_ms(at_s, period) > period.history_ms;
}

#endif
