/* The ranges of the arguments, and the curves that they describe. */
#include "support/fleet.h"

/* The default settings with one change. */
#define ASSERT_WITH(change, want)                                                                  \
    do {                                                                                           \
        struct pl_settings settings = shaped();                                                    \
        settings.change;                                                                           \
        assert_row(#change, pl_prepare(&settings, &at), want);                                     \
    } while (0)

static struct pl_settings shaped(void)
{
    struct pl_settings settings = default_settings();
    settings.strategy = PL_SHAPE;
    settings.point_count = 3;
    memcpy(settings.shape, (struct pl_point[]){{10, 2}, {70, 10}, {90, 0}},
           3 * sizeof(struct pl_point));
    return settings;
}

TEST(a_figure_out_of_range_is_named)
{
    int32_t at = 0;
    ASSERT_WITH(interval_ms = 100, PL_SETTING_NONE);
    ASSERT_WITH(interval_ms = 99, PL_SETTING_INTERVAL);
    ASSERT_WITH(max_age_ms = 0, PL_SETTING_MAX_AGE);
    ASSERT_WITH(max_age_ms = PL_FOREVER, PL_SETTING_MAX_AGE);
    ASSERT_WITH(warm_up_ms = 0, PL_SETTING_NONE);
    ASSERT_WITH(warm_up_ms = -1, PL_SETTING_WARM_UP);
    ASSERT_WITH(max_hold_ms = PL_FOREVER, PL_SETTING_NONE);
    ASSERT_WITH(max_hold_ms = 366 * DAY, PL_SETTING_MAX_HOLD);
    ASSERT_WITH(ceiling_bp[PL_MEMORY] = 10000, PL_SETTING_NONE);
    ASSERT_WITH(ceiling_bp[PL_MEMORY] = 10001, PL_SETTING_MEMORY_CEILING);
    ASSERT_WITH(ceiling_bp[PL_CPU] = -1, PL_SETTING_CPU_CEILING);
    ASSERT_WITH(shortlist = 100, PL_SETTING_NONE);
    ASSERT_WITH(shortlist = 101, PL_SETTING_SHORTLIST);
    ASSERT_WITH(shortlist = 0, PL_SETTING_SHORTLIST);
}

TEST(an_entry_of_a_list_is_named_with_its_index)
{
    int32_t at = 0;
    ASSERT_WITH(scored_count = 0, PL_SETTING_RESOURCES);
    ASSERT_WITH(scored_count = PL_MAX_SCORED + 1, PL_SETTING_RESOURCES);
    ASSERT_WITH(scored[0].resource = -1, PL_SETTING_RESOURCES);
    ASSERT_WITH(scored[1].weight = 101, PL_SETTING_RESOURCE_WEIGHT);
    assert_same(at, 1);
    ASSERT_WITH(point_count = 0, PL_SETTING_SHAPE);
    ASSERT_WITH(shape[2].utilization = 70, PL_SETTING_SHAPE_UTILIZATION);
    assert_same(at, 2);
    ASSERT_WITH(shape[0].score = 11, PL_SETTING_SHAPE_SCORE);
    assert_same(at, 0);
}

TEST(a_shape_is_straight_between_its_points_and_level_beyond)
{
    struct pl_settings settings = shaped();
    prepare(&settings);
    assert_same(settings.curve[0], 20);
    assert_same(settings.curve[40], 20 + (100 - 20) * 30 / 60);
    assert_same(settings.curve[70], 100);
    assert_same(settings.curve[75], 100 - 100 * 5 / 20);
    assert_same(settings.curve[100], 0);
}

TEST(spread_and_pack_are_mirror_images)
{
    const struct pl_settings spread = default_settings();
    struct pl_settings pack = spread;
    pack.strategy = PL_PACK;
    prepare(&pack);
    for (int32_t percent = 0; percent <= 100; percent++) {
        assert_same(spread.curve[percent], 100 - percent);
        assert_same(pack.curve[percent], percent);
    }
}

int main(void)
{
    const struct CMUnitTest settings[] = {
        cmocka_unit_test(a_figure_out_of_range_is_named),
        cmocka_unit_test(an_entry_of_a_list_is_named_with_its_index),
        cmocka_unit_test(a_shape_is_straight_between_its_points_and_level_beyond),
        cmocka_unit_test(spread_and_pack_are_mirror_images),
    };
    return cmocka_run_group_tests(settings, NULL, NULL);
}
