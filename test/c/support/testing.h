/* What every suite includes: cmocka, the library and some units. */
#ifndef PLIMSOLL_TEST_TESTING_H
#define PLIMSOLL_TEST_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "plimsoll.h"

#define MI (INT64_C(1) << 20)
#define GI (INT64_C(1) << 30)
#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NOW INT64_C(1800000000000)

#define COUNT(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Prints onto the end of an array of char. */
#define APPEND(text, ...)                                                                          \
    assert_true(snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__) >= 0)

/* Compares two integers, and on failure names the row of the table. */
#define assert_row(label, got, want) check_row(label, #got, got, want, __FILE__, __LINE__)
#define assert_same(got, want) assert_row("", got, want)

void check_row(const char *label, const char *expression, int64_t got, int64_t want,
               const char *file, int line);

/* Zeroed, and of exactly this size so that ASan sees an overrun. */
void *allocate(int32_t count, size_t size);

/* For oracles, which must not share the library's ways around overflow. */
__extension__ typedef __int128 wide;

static inline int64_t bounded(wide value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : (int64_t)value;
}

static inline int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* For qsort, on int64_t. */
static inline int ascending(const void *left, const void *right)
{
    return compare(*(const int64_t *)left, *(const int64_t *)right);
}

static inline int64_t clamped(wide value)
{
    return bounded(value, 0, PL_MAX_AMOUNT);
}

#endif
