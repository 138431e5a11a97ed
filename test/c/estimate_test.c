/* What a pod is expected to use. Index 0 of each pair is memory. */
#include "support/usage.h"

static struct sized demand_of(struct pl_pending_pod pod, int64_t held_ms)
{
    const struct pl_settings settings = default_settings();
    pod.held_since_ms = held_ms > 0 ? NOW - held_ms : 0;
    return size_pod(&settings, pod);
}

TEST(the_estimate_is_the_request_or_what_replicas_use)
{
    const struct {
        const char *when;
        struct pl_pending_pod pod;
        int64_t estimate;
    } rows[] = {
        {"nothing to go by", {.info.request = {0}}, 200 * MI},
        {"a request alone", {.info.request = {MI}}, MI},
        {"replicas use more", {.info.request = {GI}, .history.like.warm = {2 * GI}}, 2 * GI},
        {"replicas use less", {.info.request = {3 * GI}, .history.like.warm = {2 * GI}}, 3 * GI},
        {"warm ones settle it",
         {.history = {.like = {.warm = {GI}, .young = {5 * GI}}, .fallback.warm = {6 * GI}}},
         GI},
        {"only young ones", {.history.like.young = {2 * GI}}, 2 * GI},
        {"the last revision",
         {.history = {.like.young = {GI}, .fallback = {.warm = {3 * GI}, .young = {9 * GI}}}},
         3 * GI},
        {"a young revision", {.history.fallback.young = {4 * GI}}, 4 * GI},
        {"at most the limit", {.info.limit = {GI}, .history.fallback.warm = {2 * GI}}, GI},
        {"even the guess", {.info.limit = {64 * MI}}, 64 * MI},
        {"expected-memory",
         {.history.like.warm = {8 * GI}, .info.expected_memory = 6 * GI},
         6 * GI},
        {"not under the request",
         {.info.request = {8 * GI}, .info.expected_memory = 6 * GI},
         8 * GI},
        {"nor over the limit", {.info.limit = {GI}, .info.expected_memory = 600 * GI}, GI},
        {"no overflow", {.info.request = {INT64_MAX}}, PL_MAX_AMOUNT},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        assert_row(rows[i].when, demand_of(rows[i].pod, 0).estimate[PL_MEMORY], rows[i].estimate);
        assert_row(rows[i].when, demand_of(rows[i].pod, 0).estimate[PL_CPU], 100);
    }
}

TEST(after_max_hold_the_fix_for_a_leak_is_not_judged_by_the_leak)
{
    const struct pl_pending_pod fixed = {.info.request = {GI}, .history.fallback.warm = {30 * GI}};
    assert_false(demand_of(fixed, 5 * MINUTE - 1).overdue);
    assert_same(demand_of(fixed, 5 * MINUTE - 1).estimate[PL_MEMORY], 30 * GI);
    assert_true(demand_of(fixed, 5 * MINUTE).overdue);
    assert_same(demand_of(fixed, 5 * MINUTE).estimate[PL_MEMORY], GI);
}

/* Takes one sample of like pods, and returns how many of them it measured. */
static int32_t learn(const struct pl_pod_info *pods, int32_t count, struct pl_like_record *record)
{
    enum { MOST_PODS = 8 };
    const struct pl_settings settings = default_settings();
    const struct pl_period period = {NOW, 8 * DAY};
    const struct pl_node node = node_using(0, 0);
    struct pl_pod_track tracks[MOST_PODS] = {0};
    int32_t measured = 0;
    for (int32_t i = 0; i < count; i++)
        measured += pl_track_pod(&settings, &pods[i], node.capacity, period, &tracks[measured]) > 0;
    int64_t scratch[MOST_PODS + PL_LATEST];
    assert_true(pl_summarize(tracks, measured, period, scratch, record) >= 0);
    return measured;
}

TEST(warm_replicas_and_young_ones_each_give_their_lower_median)
{
    const struct pl_pod_info pods[] = {
        pod_using(9 * GI, HOUR),           pod_using(GI, HOUR),
        pod_using(3 * GI, HOUR),           pod_using(2 * GI, 2 * MINUTE),
        pod_using(7 * GI, 2 * MINUTE - 1), pod_using(4 * GI, SECOND),
    };
    struct pl_like_record record = {0};
    assert_same(learn(pods, COUNT(pods), &record), 6);
    assert_same(record.usage.warm[PL_MEMORY], 2 * GI);  /* of 1, 2, 3 and 9 */
    assert_same(record.usage.young[PL_MEMORY], 4 * GI); /* of 4 and 7 */
}

TEST(figures_that_are_not_the_pods_own_teach_nothing)
{
    struct pl_pod_info pods[] = {pod_using(GI, HOUR), pod_using(GI, HOUR),
                                 pod_using(401 * GI, HOUR), pod_using(-1, HOUR)};
    pods[0].usage.at_ms = 0;
    pods[1].admitted_ms = NOW + 1; /* a StatefulSet pod, made anew under the same name */
    struct pl_like_record record = {0};
    assert_same(learn(pods, COUNT(pods), &record), 0);
    assert_same(record.usage.warm[PL_MEMORY], 0);
}

int main(void)
{
    const struct CMUnitTest estimate[] = {
        cmocka_unit_test(the_estimate_is_the_request_or_what_replicas_use),
        cmocka_unit_test(after_max_hold_the_fix_for_a_leak_is_not_judged_by_the_leak),
        cmocka_unit_test(warm_replicas_and_young_ones_each_give_their_lower_median),
        cmocka_unit_test(figures_that_are_not_the_pods_own_teach_nothing),
    };
    return cmocka_run_group_tests(estimate, NULL, NULL);
}
