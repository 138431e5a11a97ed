/*
 * Load as an exact percent of size, by one multiplication: a division for each node and resource
 * would be most of the time that ranking takes.
 *
 * The reciprocal of a size is kept to 57 bits and rounded up. For a size of up to 49 bits, the
 * error is less than the step between two loads, and so never shows.
 */
#ifndef PLIMSOLL_PERCENT_H
#define PLIMSOLL_PERCENT_H

#include <stdbool.h>

#include "common/amount.h"

__extension__ typedef unsigned __int128 uint128;

#define MAX_EXACT_SIZE (INT64_C(1) << 49)

enum {
    LOAD_SHIFT = 8,
    SHIFT_MASK = 63,
    /* A reading is 100 plus the percent, which leaves 0 for a resource that the node lacks. */
    READING_ABSENT = 0,
    READING_EMPTY = 100,
    READING_FULL = 200
};

/* How full a node is in one resource: two cells of the table, both 0 for a resource that the node
 * lacks. */
struct fill {
    int64_t load;       /* negative if it is requests, for want of a measurement */
    int64_t reciprocal; /* its lowest bits say by how much to shift the product */
};

/* What a pod adds to a load. */
struct addition {
    uint64_t usual, by_request;
};

static inline struct fill fill_of(int64_t load, int64_t size, bool unmeasured)
{
    if (size <= 0)
        return (struct fill){0};
    size = least(size, MAX_EXACT_SIZE);
    const uint64_t shift = 64 - (uint64_t)__builtin_clzll((uint64_t)size);
    const uint64_t above =
        (uint64_t)(((uint128)100 << (64 - LOAD_SHIFT + shift)) / (uint64_t)size) + 1;
    const int64_t scaled = (size + least(load, size)) << LOAD_SHIFT;
    return (struct fill){unmeasured ? -scaled : scaled,
                         (int64_t)(above + ((shift - above) & SHIFT_MASK))};
}

static inline struct addition addition_of(int64_t usual, int64_t by_request)
{
    return (struct addition){(uint64_t)amount(usual) << LOAD_SHIFT, (uint64_t)amount(by_request)
                                                                        << LOAD_SHIFT};
}

/* May be past READING_FULL. */
static inline uint64_t reading(struct fill fill, const struct addition *addition)
{
    const uint64_t reciprocal = (uint64_t)fill.reciprocal;
    const uint64_t load = RARELY(fill.load < 0) ? addition->by_request - (uint64_t)fill.load
                                                : addition->usual + (uint64_t)fill.load;
    return (uint64_t)((uint128)load * reciprocal >> 64) >> (reciprocal & SHIFT_MASK);
}

/* From 0 to 100, for a resource that the node has. */
static inline int32_t percent_full(struct fill fill, const struct addition *addition)
{
    const uint64_t read = reading(fill, addition);
    return (int32_t)(read < READING_FULL ? read : READING_FULL) - READING_EMPTY;
}

#endif
