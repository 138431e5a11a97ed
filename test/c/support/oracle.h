/* The rules worked out the slow and obvious way, one node at a time, from the caller's input. */
#ifndef PLIMSOLL_TEST_ORACLE_H
#define PLIMSOLL_TEST_ORACLE_H

#include "fleet.h"

enum { MAX_STANDING = 16 };

/* A node's figure under each of the rules from the split to the spread. Lower is better. */
struct standing {
    int64_t split, preferences;
    int64_t later[MAX_STANDING];
};

bool oracle_credible(const struct pl_usage *usage, const int64_t capacity[PL_MEASURED]);
int32_t oracle_verdict(const struct fleet *fleet, int32_t slot);
int32_t oracle_score(const struct fleet *fleet, int32_t slot);
int64_t oracle_heat(const struct fleet *fleet, int32_t slot);
int32_t oracle_pool(const struct fleet *fleet, int32_t slot);
struct standing oracle_standing(const struct fleet *fleet, int32_t slot);

/* Negative if a is the better. */
int32_t compare_standings(const struct standing *a, const struct standing *b);

#endif
