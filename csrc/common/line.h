/*
 * The line's rule, which placing, moves, stand-ins and the report all take from here.
 *
 * A node may always be filled up to its line. It may be filled further, as far as allocatable,
 * while its pods stay within their requests: the stock scheduler would have placed them there too.
 */
#ifndef PLIMSOLL_LINE_H
#define PLIMSOLL_LINE_H

#include "amount.h"

/* How far a node's use may pass its requests and still count as within them, of allocatable. */
enum { TOLERANCE_BP = 500 };

/* The most that a node's pods may use and still count as within their requests. */
static inline int64_t within_requests(int64_t requested, int64_t allocatable)
{
    return requested + share_of(allocatable, TOLERANCE_BP);
}

/*
 * The most that a node may use. If what it uses already is taken from all three bounds, the result
 * is the room that it has left.
 */
static inline int64_t most_allowed(int64_t line, int64_t allocatable, int64_t by_requests)
{
    return most(line, least(allocatable, by_requests));
}

/* Divides an amount by a share, rounding up. */
static inline int64_t divided_by_share(int64_t part, int32_t bp)
{
    const int64_t quotient = least(part / bp, PL_MAX_AMOUNT / WHOLE_BP + 1);
    return amount(quotient * WHOLE_BP + (part % bp * WHOLE_BP + bp - 1) / bp);
}

/* The same rule solved for allocatable: the smallest empty node on which a pod's use is allowed. */
static inline int64_t smallest_node_for(int64_t use, int64_t request, int32_t line_bp)
{
    const int64_t by_requests = most(use, divided_by_share(use - request, TOLERANCE_BP));
    return least(divided_by_share(use, line_bp), by_requests);
}

#endif
