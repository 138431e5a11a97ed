/* Defaults: the rules that a pod inherits from its namespace, and then from its profile. */
#ifndef PLIMSOLL_DEFAULTS_H
#define PLIMSOLL_DEFAULTS_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sets of keys, with the bit (1 << key) for each enum pl_key. */
enum {
    PL_SPLIT_KEYS =
        1 << PL_KEY_SPLIT | 1 << PL_KEY_SPLIT_BY | 1 << PL_KEY_SPLIT_MIN | 1 << PL_KEY_SPLIT_MAX,
    PL_INHERITED_KEYS = PL_SPLIT_KEYS | 1 << PL_KEY_WAIT | 1 << PL_KEY_PREFERENCES |
                        1 << PL_KEY_REBALANCE | 1 << PL_KEY_RESIZE
};

/* The status for a note among defaults whose key is not one of PL_INHERITED_KEYS. */
enum { PL_NOT_INHERITED = -64 };

struct pl_inheritance {
    uint32_t offered;     /* in: the keys that the defaults give */
    uint32_t wrong;       /* in: those of them that pl_parse refused */
    uint32_t settled;     /* in and out: the keys given so far, at first by the pod itself */
    uint32_t taken;       /* out: the keys whose values were copied */
    int32_t daemon;       /* in: the pod is a DaemonSet's */
    int32_t chooses_pool; /* in: its node selector or affinity names the label of these pools */
};

/*
 * Copies into a pod's rules what it inherits from one level of defaults. Call it for the namespace
 * and then for the profile, with `settled` carried over. The two rules must not overlap.
 *
 * The nearest level that gives a key settles it, even with a wrong value. Otherwise a typo in
 * "on-demand=1" would hand the pod to a default of "spot=70%", the opposite of what was meant.
 * PL_SPLIT_KEYS are settled together, and taken only if none of them is wrong.
 *
 * Returns PL_OK, or PL_BAD_CALL for a null pointer or a count out of range.
 */
int32_t pl_inherit(const struct pl_rules *defaults, struct pl_inheritance *inheritance,
                   struct pl_rules *rules);

#ifdef __cplusplus
}
#endif

#endif
