/* Choices from a seed or from a fuzzer's input, so that both drive the same properties. */
#ifndef PLIMSOLL_TEST_DICE_H
#define PLIMSOLL_TEST_DICE_H

#include "testing.h"

struct dice {
    const uint8_t *bytes; /* used up first */
    size_t left;
    uint64_t seed;
    bool wild; /* figures may be anything that fits their type */
};

/* From low to high, both included. */
int64_t roll64(struct dice *dice, int64_t low, int64_t high);
int32_t roll(struct dice *dice, int32_t low, int32_t high);
bool one_in(struct dice *dice, int32_t n);

/* The same, except that wild dice often give an extreme instead. */
int64_t figure64(struct dice *dice, int64_t low, int64_t high);
int32_t figure(struct dice *dice, int32_t low, int32_t high);

/* Checks a property with the seeds from 1 to count. */
void for_seeds(int32_t count, bool wild, void (*property)(struct dice *));

/* Checks a property with a fuzzer's input. */
void for_input(const uint8_t *bytes, size_t size, void (*property)(struct dice *));

#endif
