/* Whole placements, from rules and columns to the chosen nodes. Each node has 100Gi and 100 cores.
 */
#ifndef PLIMSOLL_TEST_SCENE_H
#define PLIMSOLL_TEST_SCENE_H

#include "usage.h"

/* The test stands in for the scheduler, and answers from strings with a character for each node. */
struct scene {
    struct fleet *fleet;
    const char *filters; /* 'x' is infeasible and '!' fails */
    const char *emptied; /* a digit of enum pl_emptied */
    int32_t prepared, tried;
};

/* Nodes that use so much, each with one idle pod. The pod to be placed requests 1Gi. */
#define SCENE(...) scene_of((const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__})))
struct scene scene_of(const int64_t *used_gi, int32_t slots);
void end(struct scene *s);

/* Replaces a node with one that has 0 or 1 idle pods. */
void put(struct scene *s, int32_t slot, struct pl_node_info node, int32_t tenants);

void run(struct scene *s);
bool in_vote(const struct scene *s, int32_t slot);
int32_t score(struct scene *s, int32_t slot);

/* Places the pod, and compares the nodes that it may go to with a digit for each. */
#define EXPECT_VOTE(s, want) assert_string_equal(vote(s, (char[16]){0}), want)
const char *vote(struct scene *s, char *digits);

#endif
