/* Arithmetic that cannot overflow: amounts stay below 2^52, so a hundredfold still fits. */
#ifndef PLIMSOLL_AMOUNT_H
#define PLIMSOLL_AMOUNT_H

#include <stddef.h>

#include "plimsoll.h"

enum { WHOLE_BP = 10000 }; /* shares are in basis points, which are hundredths of a percent */

#define RARELY(condition) __builtin_expect(condition, 0)

/* In place of a bound that does not exist. No amount reaches it. */
#define BOUNDLESS (2 * PL_MAX_AMOUNT)

#define YEAR_MS (INT64_C(365) * 24 * 3600 * 1000)

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int32_t clamp32(int32_t value, int32_t low, int32_t high)
{
    return (int32_t)least(most(value, low), high);
}

static inline int64_t amount(int64_t value)
{
    return least(most(value, 0), PL_MAX_AMOUNT);
}

static inline int64_t plus(int64_t a, int64_t b)
{
    return amount(amount(a) + amount(b));
}

/* In two parts, because an amount times 10,000 does not fit. */
static inline int64_t share_of(int64_t whole, int32_t bp)
{
    return whole / WHOLE_BP * bp + whole % WHOLE_BP * bp / WHOLE_BP;
}

/* A part in hundredths of a percent of a positive whole, rounded down, and at most a cap. */
static inline int32_t basis_points(int64_t part, int64_t whole, int32_t cap)
{
    const int64_t hundredfold = 100 * amount(part);
    const int64_t percent = least(hundredfold / whole, cap);
    return (int32_t)least(100 * percent + 100 * (hundredfold % whole) / whole, cap);
}

#endif
