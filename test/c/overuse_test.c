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

TEST(a_node_may_pass_its_line_within_its_requests)
{
    static const struct {
        const char *label;
        int64_t allocatable, requested;
        int32_t line_bp;
        int64_t allowed;
    } ROWS[] = {
        {"few requests: the line", 100 * GI, 10 * GI, 8500, 85 * GI},
        {"requests and 5% more", 100 * GI, 90 * GI, 8500, 95 * GI},
        {"never past allocatable", 100 * GI, 99 * GI, 8500, 100 * GI},
        {"amounts and the line are clamped", 100 * GI, INT64_MAX, INT32_MAX, 100 * GI},
        {"negative amounts are none", INT64_MIN, INT64_MIN, INT32_MIN, 0},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++)
        assert_row(ROWS[i].label,
                   pl_most_allowed(ROWS[i].allocatable, ROWS[i].requested, ROWS[i].line_bp),
                   ROWS[i].allowed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(far_over_is_half_as_much_again_and_256_mi_more),
        cmocka_unit_test(a_node_may_pass_its_line_within_its_requests),
    };
    return cmocka_run_group_tests_name("overuse", tests, NULL, NULL);
}
