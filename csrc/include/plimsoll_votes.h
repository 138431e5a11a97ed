/*
 * The votes of upstream's PodTopologySpread and InterPodAffinity scores, cast from counts that the
 * caller keeps. The conventions and the glossary are those of plimsoll.h.
 *
 * struct pl_votes has what is known of one pod: zero it, set its slots and weights, and add its
 * rules. Its cells are PL_VOTE_COLUMNS columns, and PL_SPREAD_COLUMNS more for each spread rule.
 */
#ifndef PLIMSOLL_VOTES_H
#define PLIMSOLL_VOTES_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* By position in a list of nodes. The caller fills the first, from 0 to PL_MAX_OWN_SCORE. */
    PL_VOTE_OWN,
    PL_VOTE_SPREAD,
    PL_VOTE_AFFINITY,
    PL_VOTE_TOTAL,
    PL_VOTE_COLUMNS = 7,
    PL_SPREAD_COLUMNS = 2,
    /* The own score comes with its weight of 2, which is that of the two stock resource scores. */
    PL_OWN_WEIGHT = 2,
    PL_MAX_OWN_SCORE = 200,
    PL_MAX_VOTE_WEIGHT = 100
};

/* A soft spread rule: the pod's own, or the scheduler's default. */
struct pl_spread {
    int32_t max_skew;
    int32_t domains;  /* every domain's number is below this */
    int32_t blank;    /* the domain whose label is empty, or 0 */
    int32_t per_node; /* it is over kubernetes.io/hostname */
};

/* Pods on one node that draw the new pod to their domain, or with a negative weight repel it. */
struct pl_pull {
    int32_t slot, pods, weight;
};

struct pl_weights {
    int32_t spread, affinity;
};

struct pl_votes {
    int32_t slots;
    struct pl_weights weights;
    int32_t needs_every_label; /* a node that lacks the label of one spread rule scores 0 */
    int32_t has_affinity, images_differ, spread_count;
    struct pl_spread spreads[PL_MAX_TERMS];
};

/* count, domain and eligible are as for a term. It fails once there are PL_MAX_TERMS rules. */
int32_t pl_add_spread(struct pl_votes *votes, int32_t *cells, const struct pl_spread *rule,
                      const int32_t *count, const int32_t *domain, const int32_t *eligible);

/* Adds the pulls of the affinity terms that have one topology key. */
int32_t pl_add_pulls(struct pl_votes *votes, int32_t *cells, const int32_t *domain, int32_t domains,
                     const struct pl_pull *pulls, int32_t pull_count);

/*
 * Takes the KiB of the pod's images that each slot holds, and the number of nodes. Where
 * ImageLocality can tell nodes apart, it parts each zone of PL_COLUMN_ZONE by that: a shortlist
 * then has the best nodes with the images, and the best without.
 */
int32_t pl_add_images(struct pl_votes *votes, const int32_t *held_kib, int32_t nodes,
                      int32_t *zones);

/* Fills PL_VOTE_SPREAD and PL_VOTE_AFFINITY with what upstream gives each of these nodes. */
int32_t pl_cast_votes(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                      int32_t count);

/*
 * Fills PL_VOTE_TOTAL with the weighted mean of the three, from 0 to 100. A vote that is not in
 * `counted` adds nothing, but keeps its share of the weight. Only the best nodes get the top score.
 */
int32_t pl_tally(const struct pl_votes *votes, int32_t *cells, const struct pl_weights *counted,
                 int32_t count);

/* Returns the position of a node whose total is clearly above that of the chosen one, or chosen. */
int32_t pl_outscored(const struct pl_votes *votes, int32_t *cells, int32_t count, int32_t chosen);

#ifdef __cplusplus
}
#endif

#endif
