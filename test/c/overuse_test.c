#include "support/testing.h"

TEST(far_over_is_half_as_much_again_and_256_mi_more)
{
    static const struct {
        const char *label;
        int64_t request, used;
        int32_t far;
    } ROWS[] = {
        {"under its request", 4 * GI, GI, 0},
        {"a byte short of half as much again", 4 * GI, 6 * GI - 1, 0},
        {"half as much again", 4 * GI, 6 * GI, 1},
        {"tenfold, but small", 10 * MI, 100 * MI, 0},
        {"no request, a byte short", 0, 256 * MI - 1, 0},
        {"no request", 0, 256 * MI, 1},
        {"a negative request is none", INT64_MIN, 256 * MI, 1},
        {"negative use is none", 0, INT64_MIN, 0},
        {"both clamped", INT64_MAX - GI, INT64_MAX, 0},
        {"use clamped", GI, INT64_MAX, 1},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++)
        assert_row(ROWS[i].label, pl_far_over(ROWS[i].request, ROWS[i].used), ROWS[i].far);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(far_over_is_half_as_much_again_and_256_mi_more),
    };
    return cmocka_run_group_tests_name("overuse", tests, NULL, NULL);
}
