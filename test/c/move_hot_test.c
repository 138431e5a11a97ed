/* When a node is hot, and which of its pods move. */
#include "support/site.h"

enum { UNTIL_DUE = AFTER / MINUTE, PASSES = 30 };

/* Node 0 has pods of these sizes, each with a small twin on node 1. Node 2 is empty. */
static struct site *hot_site(const int32_t *sizes_gi, int32_t count)
{
    struct site *site = site_new(3, 2 * count + 4);
    site->pass.hot_nodes = 1;
    for (int32_t i = 0; i < count; i++)
        site_add(site, i, 0, sizes_gi[i] * GI);
    for (int32_t i = 0; i < count; i++)
        site_add(site, i, 1, MI);
    return site;
}

#define HOT_SITE(...)                                                                              \
    hot_site((const int32_t[]){__VA_ARGS__}, COUNT(((const int32_t[]){__VA_ARGS__})))

TEST(what_is_over_the_line_and_what_is_hot)
{
    static const struct {
        const char *label;
        int32_t line, used, requested, over, moves;
    } ROWS[] = {
        {"at the line", 85, 85, 0, 0, 0},
        {"over it", 85, 86, 0, 1, 0},
        {"at the mark", 85, 90, 0, 1, 0},
        {"past the mark", 85, 91, 0, 1, 1},
        {"within requests", 85, 95, 90, 0, 0},
        {"over requests", 85, 96, 90, 1, 1},
        {"within requests but overfull", 85, 101, 100, 1, 1},
        {"short of halfway to full", 95, 97, 0, 1, 0},
        {"past halfway to full", 95, 98, 0, 1, 1},
        {"no line", 0, 120, 0, 0, 0},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct site *site = HOT_SITE(20, ROWS[i].used - 20);
        site->nodes[0].ceiling_bp[PL_MEMORY] = 100 * ROWS[i].line;
        site->pods[1].facts.request[PL_MEMORY] = ROWS[i].requested * GI;
        assert_row(ROWS[i].label, site_run(site, UNTIL_DUE), 0);
        assert_row(ROWS[i].label, site->pass.over_count, ROWS[i].over);
        assert_row(ROWS[i].label, site_run(site, PASSES), ROWS[i].moves);
        site_free(site);
    }
}

/* Judges one node with a line of 85, which is being relieved already. */
static struct pl_move_node judged(int64_t used, int64_t fresh_until_ms)
{
    struct pl_move_pass pass = {.node_count = 1, .now_ms = NOW, .after_ms = AFTER};
    struct pl_move_node node = {.facts = PL_NODE_IN_SERVICE,
                                .ceiling_bp = {8500},
                                .sampled_ms = NOW - MINUTE,
                                .fresh_until_ms = fresh_until_ms,
                                .allocatable = {100 * GI},
                                .used = {used},
                                .history = {.hot = 1 << PL_MEMORY, .relieving = 1}};
    assert_same(pl_begin_moves(&pass, &node, NULL, NULL), PL_OK);
    return node;
}

TEST(the_line_and_the_age_of_a_figure_are_exact)
{
    assert_same(judged(85 * GI, NOW).over, PL_NONE);
    assert_false(judged(85 * GI, NOW).history.hot);
    assert_same(judged(85 * GI + 1, NOW).over, PL_MEMORY);
    assert_true(judged(85 * GI + 1, NOW).history.hot);
    assert_same(judged(85 * GI + 1, NOW - 1).over, PL_NONE);
}

TEST(nothing_moves_unasked)
{
    struct site *site = HOT_SITE(50, 45);
    site->pass.hot_nodes = 0;
    assert_same(site_run(site, PASSES), 0);
    assert_same(site->pass.over_count, 1);
    assert_same(site->nodes[0].over, PL_MEMORY);
    site_free(site);
}

TEST(a_dip_starts_the_wait_again)
{
    struct site *site = HOT_SITE(40, 40);
    for (int32_t i = 0; i < PASSES; i++) {
        site->outside[0][PL_MEMORY] = (i % UNTIL_DUE == 0 ? 9 : 15) * GI;
        assert_same(site_pass(site), 0);
    }
    site_free(site);
}

TEST(one_figure_is_no_trend_and_a_stale_one_is_nothing)
{
    struct site *site = HOT_SITE(50, 45);
    site->figures_ms = NOW;
    assert_same(site_run(site, PASSES), 0);
    assert_same(site->pass.over_count, 0);
    site_free(site);
}

TEST(the_fewest_pods_move)
{
    static const struct {
        const char *label;
        int32_t sizes[4], outside, first, second;
    } ROWS[] = {
        {"the smallest that is enough", {40, 12, 30, 9}, 4, 1, PL_NONE},
        {"exactly enough", {40, 12, 30, 9}, 3, 3, PL_NONE},
        {"the largest, then the smallest that is enough", {8, 9, 6, 2}, 74, 1, 2},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct site *site = hot_site(ROWS[i].sizes, 4);
        site->outside[0][PL_MEMORY] = ROWS[i].outside * GI;
        assert_row(ROWS[i].label, site_run(site, PASSES), 1 + (ROWS[i].second != PL_NONE));
        assert_row(ROWS[i].label, site->log[0].pod, ROWS[i].first);
        assert_true(ROWS[i].second == PL_NONE || site->log[1].pod == ROWS[i].second);
        site_free(site);
    }
}

TEST(of_pods_that_are_enough_the_lowest_priority_moves)
{
    struct site *site = HOT_SITE(20, 30, 45);
    site->pods[0].facts.priority = 1000;
    assert_same(site_run(site, PASSES), 1);
    assert_same(site->log[0].pod, 1);
    site_free(site);
}

TEST(a_node_stays_hot_until_it_is_under_its_line)
{
    struct site *site = site_new(2, 19);
    site->pass.hot_nodes = 1;
    for (int32_t i = 0; i < 19; i++)
        site_add(site, 0, 0, 5 * GI);
    assert_same(site_run(site, UNTIL_DUE + 1), 1); /* one of a workload at a time */
    assert_same(site_run(site, PASSES), 1);
    assert_same(site_used(site, 0), 85 * GI);
    site_free(site);
}

TEST(a_figure_that_may_include_an_evicted_pod_moves_no_other)
{
    struct site *site = HOT_SITE(10, 10, 10, 10);
    site->outside[0][PL_MEMORY] = 54 * GI;
    assert_same(site_run(site, UNTIL_DUE + 1), 1);
    site->figures_ms = site->pass.now_ms;
    site->outside[0][PL_MEMORY] += 10 * GI;
    assert_same(site_run(site, 5), 0);
    site_free(site);
}

TEST(a_pod_that_is_leaving_is_relief_already)
{
    struct site *site = HOT_SITE(12, 40, 43);
    site->pods[0].facts.facts = PL_POD_LEAVING;
    assert_same(site_run(site, PASSES), 0);
    site_free(site);
}

TEST(nothing_moves_if_all_that_can_would_not_be_enough)
{
    struct site *site = HOT_SITE(88, 3, 3);
    site->pods[0].facts.facts = PL_POD_LOCAL_VOLUME;
    assert_same(site_run(site, PASSES), 0);
    assert_same(site_blocker(site, 0), PL_BLOCKER_LOCAL_VOLUME);
    assert_same(site->pass.blocked_count, 1);
    site_free(site);
}

TEST(a_replacement_needs_room_for_what_the_pod_uses_now)
{
    struct site *site = HOT_SITE(9, 8);
    site->outside[0][PL_MEMORY] = 80 * GI;
    site->outside[1][PL_MEMORY] = 75 * GI;
    site->outside[2][PL_MEMORY] = 78 * GI;
    assert_same(site_run(site, PASSES), 0); /* one would fit, and both must go */
    assert_same(site_blocker(site, 0), PL_BLOCKER_NONE);
    assert_same(site_blocker(site, 1), PL_BLOCKER_NO_ROOM);
    assert_same(site->nodes[0].history.stuck, 1);
    site->outside[2][PL_MEMORY] = 77 * GI;
    assert_same(site_run(site, PASSES), 2);
    site_free(site);
}

static bool all_but_pod_0(const struct site *site, int32_t pod, int32_t node)
{
    (void)site, (void)node;
    return pod != 0;
}

TEST(a_pod_that_the_filters_or_a_budget_refuse_gives_way_to_the_next)
{
    for (int32_t by_budget = 0; by_budget < 2; by_budget++) {
        struct site *site = HOT_SITE(20, 30, 45);
        site->frozen[0] = by_budget;
        site->filter = by_budget ? NULL : all_but_pod_0;
        assert_same(site_run(site, PASSES), 1);
        assert_same(site->log[0].pod, 1);
        site_free(site);
    }
}

TEST(the_target_is_the_coolest_whose_peak_stays_under_the_line)
{
    struct site *site = HOT_SITE(20, 75);
    site->outside[2][PL_MEMORY] = 30 * GI;
    site->pods[2].facts.highest = 70 * GI;
    assert_same(site_run(site, PASSES), 1);
    assert_same(site->log[0].target, 2);
    site_free(site);
}

TEST(no_pod_goes_to_a_node_that_is_cordoned_or_full_by_requests)
{
    struct site *site = HOT_SITE(20, 75);
    site->pods[0].facts.request[PL_CPU] = site->pods[1].facts.request[PL_CPU] = 1000;
    site->pods[2].facts.request[PL_CPU] = 99500;
    site->nodes[2].facts = 0;
    assert_same(site_run(site, PASSES), 0);
    site_free(site);
}

TEST(a_node_that_is_cordoned_or_under_pressure_is_still_relieved)
{
    struct site *site = HOT_SITE(20, 75);
    site->nodes[0].facts = 0;
    assert_same(site_run(site, PASSES), 1);
    site_free(site);
}

TEST(with_no_cpu_line_a_packed_node_is_relieved_only_if_it_has_resized_pods)
{
    static const struct {
        const char *label;
        int32_t facts, packs, percent, moves;
    } ROWS[] = {
        {"saturated", PL_POD_RESIZED, 1, 100, 1},
        {"busy", PL_POD_RESIZED, 1, 96, 0},
        {"as written", 0, 1, 100, 0},
        {"not packed", PL_POD_RESIZED, 0, 100, 0},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct site *site = HOT_SITE(1, 1);
        site->pass.empty_nodes = site->pass.pack = ROWS[i].packs;
        for (int32_t n = 0; n < 2; n++) {
            site->nodes[n].facts |= PL_NODE_KEPT;
            site->pods[n].facts.used[PL_CPU] = 500 * (int64_t)ROWS[i].percent;
        }
        site->pods[0].facts.facts = ROWS[i].facts;
        assert_row(ROWS[i].label, site_run(site, PASSES), ROWS[i].moves);
        site_free(site);
    }
}

TEST(a_cpu_line_is_relieved_too)
{
    struct site *site = HOT_SITE(1, 1, 1);
    for (int32_t i = 0; i < 3; i++) {
        site->nodes[i].ceiling_bp[PL_CPU] = 7000;
        site->pods[i].facts.used[PL_CPU] = 15000 * (int64_t)(i + 1);
    }
    assert_same(site_run(site, UNTIL_DUE), 0);
    assert_same(site->nodes[0].over, PL_CPU);
    assert_same(site_run(site, PASSES), 1);
    assert_same(site->log[0].pod, 1);
    site_free(site);
}

TEST(the_hottest_node_is_relieved_first)
{
    struct site *site = site_new(4, 9);
    site->pass.hot_nodes = site->pass.max_at_once = 1;
    for (int32_t n = 0; n < 3; n++) {
        site_add(site, n, n, 20 * GI);
        site_add(site, n, n, 20 * GI);
        site->outside[n][PL_MEMORY] = (n == 1 ? 58 : 52) * GI;
    }
    assert_same(site_run(site, UNTIL_DUE + 1), 1);
    assert_same(site->log[0].source, 1);
    assert_same(site_run(site, PASSES), 2);
    site_free(site);
}

TEST(nodes_that_cannot_be_helped_hold_up_no_other)
{
    enum { STUCK = 1500 };
    struct site *site = site_new(STUCK + 2, 2 * STUCK + 2);
    site->pass.hot_nodes = 1;
    site->pass.after_ms = 0;
    for (int32_t n = 0; n <= STUCK; n++) {
        site_add(site, n, n, (n < STUCK ? 95 : 46) * GI);
        site_add(site, n, n, n < STUCK ? MI : 46 * GI);
    }
    assert_same(site_pass(site), 0);
    assert_same(site->pass.cut_short, 1);
    assert_same(site_pass(site), 1);
    site_free(site);
}

TEST(a_node_whose_use_does_not_fall_is_relieved_ever_more_rarely)
{
    struct site *site = site_new(3, 40);
    site->pass.hot_nodes = site->refills = true;
    site->nodes[1].allocatable[PL_MEMORY] = site->nodes[2].allocatable[PL_MEMORY] = 1000 * GI;
    for (int32_t i = 0; i < 32; i++)
        site_add(site, i / 2, i % 2, (i % 2 ? 1 : 6) * GI);
    site->nodes[0].ceiling_bp[PL_MEMORY] = 9000;
    assert_same(site_run(site, UNTIL_DUE + 1), 1);
    assert_same(site_run(site, 2), 0);
    assert_same(site->workloads[site->pods[site->log[0].pod].facts.workload].setback, 1);
    assert_in_range(site_run(site, 60), 4, 5);
    site_free(site);
}

TEST(what_a_memory_volume_holds_needs_room_too)
{
    for (int64_t hidden = 5; hidden <= 6; hidden++) {
        struct site *site = HOT_SITE(20, 75);
        site->pods[0].facts.facts = PL_POD_MEMORY_VOLUME;
        site->nodes[0].hidden = hidden * GI;
        site->outside[1][PL_MEMORY] = site->outside[2][PL_MEMORY] = 62 * GI;
        assert_same(site_run(site, PASSES), hidden == 5);
        site_free(site);
    }
}

int main(void)
{
    const struct CMUnitTest move_hot[] = {
        cmocka_unit_test(what_is_over_the_line_and_what_is_hot),
        cmocka_unit_test(the_line_and_the_age_of_a_figure_are_exact),
        cmocka_unit_test(nothing_moves_unasked),
        cmocka_unit_test(a_dip_starts_the_wait_again),
        cmocka_unit_test(one_figure_is_no_trend_and_a_stale_one_is_nothing),
        cmocka_unit_test(the_fewest_pods_move),
        cmocka_unit_test(of_pods_that_are_enough_the_lowest_priority_moves),
        cmocka_unit_test(a_node_stays_hot_until_it_is_under_its_line),
        cmocka_unit_test(a_figure_that_may_include_an_evicted_pod_moves_no_other),
        cmocka_unit_test(a_pod_that_is_leaving_is_relief_already),
        cmocka_unit_test(nothing_moves_if_all_that_can_would_not_be_enough),
        cmocka_unit_test(a_replacement_needs_room_for_what_the_pod_uses_now),
        cmocka_unit_test(a_pod_that_the_filters_or_a_budget_refuse_gives_way_to_the_next),
        cmocka_unit_test(the_target_is_the_coolest_whose_peak_stays_under_the_line),
        cmocka_unit_test(no_pod_goes_to_a_node_that_is_cordoned_or_full_by_requests),
        cmocka_unit_test(a_node_that_is_cordoned_or_under_pressure_is_still_relieved),
        cmocka_unit_test(with_no_cpu_line_a_packed_node_is_relieved_only_if_it_has_resized_pods),
        cmocka_unit_test(a_cpu_line_is_relieved_too),
        cmocka_unit_test(the_hottest_node_is_relieved_first),
        cmocka_unit_test(nodes_that_cannot_be_helped_hold_up_no_other),
        cmocka_unit_test(a_node_whose_use_does_not_fall_is_relieved_ever_more_rarely),
        cmocka_unit_test(what_a_memory_volume_holds_needs_room_too),
    };
    return cmocka_run_group_tests(move_hot, NULL, NULL);
}
