#include "dice.h"

/* SplitMix64. */
static uint64_t next_random(struct dice *dice)
{
    uint64_t z = dice->seed += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

int64_t roll64(struct dice *dice, int64_t low, int64_t high)
{
    const uint64_t span = (uint64_t)high - (uint64_t)low;
    uint64_t value = dice->left > 0 ? 0 : next_random(dice);
    for (uint64_t rest = span; rest > 0 && dice->left > 0; rest >>= 8, dice->left--)
        value = value << 8 | *dice->bytes++;
    return (int64_t)((uint64_t)low + (span == UINT64_MAX ? value : value % (span + 1)));
}

int32_t roll(struct dice *dice, int32_t low, int32_t high)
{
    return (int32_t)roll64(dice, low, high);
}

bool one_in(struct dice *dice, int32_t n)
{
    return roll(dice, 1, n) == n;
}

int64_t figure64(struct dice *dice, int64_t low, int64_t high)
{
    static const int64_t EDGES[] = {
        INT64_MIN,         -1,       0, 1, INT32_MAX, PL_MAX_AMOUNT - 1, PL_MAX_AMOUNT,
        PL_MAX_AMOUNT + 1, INT64_MAX};
    if (!dice->wild || !one_in(dice, 5))
        return roll64(dice, low, high);
    if (one_in(dice, 3))
        return roll64(dice, 0, INT64_MAX >> roll(dice, 0, 62));
    return EDGES[roll(dice, 0, COUNT(EDGES) - 1)];
}

int32_t figure(struct dice *dice, int32_t low, int32_t high)
{
    return (int32_t)bounded(figure64(dice, low, high), INT32_MIN, INT32_MAX);
}

void for_seeds(int32_t count, bool wild, void (*property)(struct dice *))
{
    for (int32_t seed = 1; seed <= count; seed++)
        property(&(struct dice){.seed = (uint64_t)seed, .wild = wild});
}

void for_input(const uint8_t *bytes, size_t size, void (*property)(struct dice *))
{
    struct dice dice = {.bytes = bytes, .left = size, .seed = size};
    dice.wild = one_in(&dice, 2);
    property(&dice);
}
