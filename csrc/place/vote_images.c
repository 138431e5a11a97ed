/*
 * Whether ImageLocality has a say. It scores a node by the size of the pod's images that it holds,
 * each times the share of the nodes that hold it, and gives nothing for the first 23Mi.
 */
#include "votes.h"

enum { UNNOTICED_KIB = 23 * 1024, KINDS = 3 };

int32_t pl_add_images(struct pl_votes *votes, const int32_t *held_kib, int32_t nodes,
                      int32_t *zones)
{
    if (votes == NULL || !valid_slots(votes->slots) || held_kib == NULL || nodes < 0 ||
        zones == NULL)
        return PL_BAD_CALL;
    const int32_t slots = votes->slots;
    int64_t total = 0;
    int32_t largest = 0;
    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        total += held_kib[i];
        largest = held_kib[i] > largest ? held_kib[i] : largest;
    }
    /* The mean is what a node with all of the images would be scored on, so none gets more. */
    votes->images_differ =
        total > (int64_t)nodes * UNNOTICED_KIB && total != (int64_t)nodes * largest;
    if (!votes->images_differ)
        return PL_OK;
    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        const uint32_t kind = (uint32_t)(held_kib[i] > 0) + (uint32_t)(held_kib[i] == largest);
        zones[i] = (int32_t)((KINDS * (uint32_t)zones[i] + kind) & INT32_MAX);
    }
    return PL_OK;
}
