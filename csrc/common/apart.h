/*
 * A workload of two or more replicas is apart when it runs on two nodes, and in two zones where it
 * could. Placing, scale-down and moves all ask these two functions, and keep no rule of their own.
 */
#ifndef PLIMSOLL_APART_H
#define PLIMSOLL_APART_H

#include <stdbool.h>

#include "plimsoll.h"

/* Adds a replica. A node is any number from 0, and a zone one from 1, or 0 if it is not known. */
static inline void gather(struct pl_gathering *replicas, int32_t node, int32_t zone)
{
    replicas->node = !replicas->any || replicas->node == node ? node : PL_SEVERAL;
    if (zone > 0)
        replicas->zone = replicas->zone == 0 || replicas->zone == zone ? zone : PL_SEVERAL;
    replicas->any = 1;
}

/*
 * With one more replica there, how many of the two kinds of failure could still take them all: the
 * loss of a node, and that of a zone. 0 is apart, and lower is better.
 */
static inline int32_t closeness(const struct pl_gathering *replicas, int32_t node, int32_t zone)
{
    const bool one_node = replicas->any && replicas->node == node;
    const bool one_zone = replicas->zone > 0 && (zone <= 0 || zone == replicas->zone);
    return one_node + one_zone;
}

/* The same for a node that has them all, if there is one. Else for any in their zone. */
static inline int32_t worst_closeness(const struct pl_gathering *replicas)
{
    return closeness(replicas, replicas->node != PL_SEVERAL ? replicas->node : 0, 0);
}

#endif
