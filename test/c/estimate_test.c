/* What a pod is expected to use. Index 0 of each pair is memory. */
#include "support/fleet.h"

static struct pl_demand demand_of(struct pl_pod pod, int64_t held_ms)
{
    const struct pl_settings settings = default_settings();
    struct pl_demand demand = {.now_ms = NOW, .held_since_ms = held_ms > 0 ? NOW - held_ms : 0};
    assert_same(pl_estimate(&settings, &pod, &demand), PL_OK);
    return demand;
}

TEST(the_estimate_is_the_request_or_what_replicas_use)
{
    const struct {
        const char *when;
        struct pl_pod pod;
        int64_t estimate;
    } rows[] = {
        {"nothing to go by", {.request = {0}}, 200 * MI},
        {"a request alone", {.request = {MI}}, MI},
        {"replicas use more", {.request = {GI}, .own.warm = {2 * GI}}, 2 * GI},
        {"replicas use less", {.request = {3 * GI}, .own.warm = {2 * GI}}, 3 * GI},
        {"warm ones settle it", {.own = {{GI}, {5 * GI}}, .family.warm = {6 * GI}}, GI},
        {"only young ones", {.own.young = {2 * GI}}, 2 * GI},
        {"the last revision", {.own.young = {GI}, .family = {{3 * GI}, {9 * GI}}}, 3 * GI},
        {"a young revision", {.family.young = {4 * GI}}, 4 * GI},
        {"at most the limit", {.limit = {GI}, .family.warm = {2 * GI}}, GI},
        {"even the guess", {.limit = {64 * MI}}, 64 * MI},
        {"expected-memory", {.own.warm = {8 * GI}, .expected_memory = 6 * GI}, 6 * GI},
        {"not under the request", {.request = {8 * GI}, .expected_memory = 6 * GI}, 8 * GI},
        {"nor over the limit", {.limit = {GI}, .expected_memory = 600 * GI}, GI},
        {"no overflow", {.request = {INT64_MAX}}, PL_MAX_AMOUNT},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        assert_row(rows[i].when, demand_of(rows[i].pod, 0).estimate[PL_MEMORY], rows[i].estimate);
        assert_row(rows[i].when, demand_of(rows[i].pod, 0).estimate[PL_CPU], 100);
    }
}

TEST(after_max_hold_the_fix_for_a_leak_is_not_judged_by_the_leak)
{
    const struct pl_pod fixed = {.request = {GI}, .family.warm = {30 * GI}};
    assert_false(demand_of(fixed, 5 * MINUTE - 1).overdue);
    assert_same(demand_of(fixed, 5 * MINUTE - 1).estimate[PL_MEMORY], 30 * GI);
    assert_true(demand_of(fixed, 5 * MINUTE).overdue);
    assert_same(demand_of(fixed, 5 * MINUTE).estimate[PL_MEMORY], GI);
}

static int32_t learn(const struct pl_pod *pods, int32_t count, struct pl_lesson *lesson)
{
    const struct pl_settings settings = default_settings();
    int64_t scratch[8];
    return pl_learn(&settings, pods, count, scratch, lesson);
}

TEST(warm_replicas_teach_their_upper_median_and_young_ones_their_largest)
{
    const struct pl_pod pods[] = {
        pod_using(9 * GI, HOUR),           pod_using(GI, HOUR),
        pod_using(3 * GI, HOUR),           pod_using(2 * GI, 2 * MINUTE),
        pod_using(7 * GI, 2 * MINUTE - 1), pod_using(4 * GI, SECOND),
    };
    struct pl_lesson lesson = {0};
    assert_same(learn(pods, COUNT(pods), &lesson), 6);
    assert_same(lesson.warm[PL_MEMORY], 3 * GI); /* of 1, 2, 3 and 9 */
    assert_same(lesson.young[PL_MEMORY], 7 * GI);
}

TEST(figures_that_are_not_the_pods_own_teach_nothing)
{
    struct pl_pod pods[] = {pod_using(GI, HOUR), pod_using(GI, HOUR), pod_using(401 * GI, HOUR),
                            pod_using(-1, HOUR)};
    pods[0].usage.at_ms = 0;
    pods[1].admitted_ms = NOW + 1; /* a StatefulSet pod, made anew under the same name */
    struct pl_lesson lesson = {.warm = {5 * GI}};
    assert_same(learn(pods, COUNT(pods), &lesson), 0);
    assert_same(lesson.warm[PL_MEMORY], 5 * GI);
}

int main(void)
{
    const struct CMUnitTest estimate[] = {
        cmocka_unit_test(the_estimate_is_the_request_or_what_replicas_use),
        cmocka_unit_test(after_max_hold_the_fix_for_a_leak_is_not_judged_by_the_leak),
        cmocka_unit_test(warm_replicas_teach_their_upper_median_and_young_ones_their_largest),
        cmocka_unit_test(figures_that_are_not_the_pods_own_teach_nothing),
    };
    return cmocka_run_group_tests(estimate, NULL, NULL);
}
