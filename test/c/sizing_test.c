#include "plimsoll_capacity.h"
#include "support/dice.h"

TEST(the_request_is_the_peak_and_a_fifth)
{
    static const struct {
        const char *label;
        int64_t request, peak, limit, to_write;
        int32_t verdict;
    } ROWS[] = {
        {"padded", 12 * GI, 1500 * MI, 0, 1808 * MI, PL_USES_LESS},
        {"no request", 0, 4 * GI, 0, 4928 * MI, PL_USES_MORE},
        {"on a step", 960 * MI, 800 * MI, 0, 960 * MI, PL_ABOUT_RIGHT},
        {"a byte past a step", 960 * MI, 800 * MI + 1, 0, 976 * MI, PL_ABOUT_RIGHT},
        {"never nothing", GI, 0, 0, 16 * MI, PL_USES_LESS},
        {"never above the limit", GI, 1900 * MI, 2000 * MI, 2000 * MI, PL_USES_MORE},
        {"a byte short of 64Mi over", GI, GI + 64 * MI - 1, 0, 1312 * MI, PL_ABOUT_RIGHT},
        {"64Mi over", GI, GI + 64 * MI, 0, 1312 * MI, PL_USES_MORE},
        {"a byte short of 64Mi to spare", 160 * MI - 1, 80 * MI, 0, 96 * MI, PL_ABOUT_RIGHT},
        {"64Mi to spare", 160 * MI, 80 * MI, 0, 96 * MI, PL_USES_LESS},
        {"under a tenth to spare", 13 * GI, 10 * GI, 0, 12 * GI, PL_ABOUT_RIGHT},
        {"over a tenth to spare", 14 * GI, 10 * GI, 0, 12 * GI, PL_USES_LESS},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct pl_sizing sizing = {
            .pods = 3, .request = ROWS[i].request, .peak = ROWS[i].peak, .limit = ROWS[i].limit};
        assert_row(ROWS[i].label, pl_size_request(&sizing), ROWS[i].verdict);
        assert_row(ROWS[i].label, sizing.to_write, ROWS[i].to_write);
        assert_row(ROWS[i].label, sizing.change, 3 * (ROWS[i].to_write - ROWS[i].request));
    }
}

static void advice_settles(struct dice *dice)
{
    struct pl_sizing sizing = {.pods = roll(dice, 1, INT32_MAX)};
    sizing.request = figure64(dice, 0, 64 * GI);
    sizing.peak = figure64(dice, 0, 64 * GI);
    assert_true(pl_size_request(&sizing) >= 0);
    assert_true(sizing.to_write >= clamped((wide)clamped(sizing.peak) * 6 / 5));
    assert_true(sizing.change >= -PL_MAX_AMOUNT && sizing.change <= PL_MAX_AMOUNT);

    sizing.request = sizing.to_write;
    assert_same(pl_size_request(&sizing), PL_ABOUT_RIGHT);
    assert_same(sizing.change, 0);
}

TEST(a_request_that_was_written_is_about_right)
{
    for_seeds(500, false, advice_settles);
    for_seeds(500, true, advice_settles);
}

TEST(misuse_is_refused)
{
    assert_same(pl_size_request(NULL), PL_BAD_CALL);
    assert_same(pl_size_request(&(struct pl_sizing){0}), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_request_is_the_peak_and_a_fifth),
        cmocka_unit_test(a_request_that_was_written_is_about_right),
        cmocka_unit_test(misuse_is_refused),
    };
    return cmocka_run_group_tests_name("sizing", tests, NULL, NULL);
}
