/* Figures as they really come, and what each bound pod counts for. */
#include "support/usage.h"

static const struct pl_pod_history NONE = {0};

static struct pl_cluster cluster_now(void)
{
    return (struct pl_cluster){.now_ms = NOW};
}

static struct pl_node_figures project(struct pl_cluster cluster, struct pl_node_info node,
                                      struct pl_pod_info pod, struct pl_pod_history history)
{
    const struct pl_settings settings = default_settings();
    int64_t row[PL_TABLE_COLUMNS];
    struct pl_node_figures figures = {0};
    assert_same(pl_project_node(&settings, &cluster, &node, &pod, &history, 1, row,
                                (struct pl_place){0, 1}, &figures),
                PL_OK);
    return figures;
}

TEST(what_a_bound_pod_counts_for_and_adds_to_the_peak)
{
    const struct pl_pod_history like = HISTORY(.like = {.warm = {8 * GI}, .peak = 12 * GI});
    const struct pl_pod_history leaky = HISTORY(.fallback.warm = {70 * GI});
    const struct {
        const char *pod_is;
        struct pl_pod_info pod;
        struct pl_pod_history history;
        int64_t count_gi, peak_gi;
    } rows[] = {
        {"warm and idle", POD(AGED(HOUR), USING(GI), .request = {30 * GI}), NONE, 1, 1},
        {"warm, and once larger", POD(AGED(HOUR), USING(GI)), HISTORY(.most_used = 5 * GI), 1, 5},
        {"warm, with larger like", POD(AGED(HOUR), USING(GI)), like, 1, 12},
        {"young", POD(AGED(MINUTE), USING(GI)), like, 8, 12},
        {"young and limited", POD(AGED(MINUTE), USING(GI), .limit = {9 * GI}), like, 8, 9},
        {"declared", POD(.bound_ms = NOW, .expected_memory = 20 * GI), NONE, 20, 20},
        {"declared past its node", POD(.request = {GI}, .expected_memory = 600 * GI), NONE, 1, 1},
        {"declared long ago",
         POD(.flags = PL_POD_HAS_RUN, .bound_ms = NOW - HOUR, .expected_memory = 20 * GI), like, 8,
         12},
        {"never started", POD(.bound_ms = NOW - HOUR, .request = {GI}),
         HISTORY(.like.warm = {8 * GI}), 1, 1},
        {"killed at its limit", POD(AGED(SECOND), USING(GI), .oom_memory = 6 * GI), NONE, 6, 6},
        {"since recovered", POD(AGED(HOUR), USING(GI), .oom_memory = 6 * GI), NONE, 1, 1},
        {"of a new revision", POD(.request = {GI}), leaky, 70, 70},
        {"let in on trial", POD(.flags = PL_POD_WAS_OVERDUE | PL_POD_WAS_ON_TRIAL, .request = {GI}),
         leaky, 1, 1},
    };
    const struct pl_settings settings = default_settings();
    const struct pl_cluster cluster = cluster_now();
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_node_info node = node_info(rows[i].pod.usage.amount[PL_MEMORY]);
        const struct pl_node_figures of_node = project(cluster, node, rows[i].pod, rows[i].history);
        assert_row(rows[i].pod_is, of_node.figures.projected[PL_MEMORY], rows[i].count_gi * GI);
        assert_row(rows[i].pod_is, of_node.peak[PL_MEMORY], rows[i].peak_gi * GI);
        struct pl_pod_figures of_pod = {0};
        assert_same(
            pl_count_pod(&settings, &cluster, &node, &rows[i].pod, &rows[i].history, &of_pod),
            PL_OK);
        assert_row(rows[i].pod_is, of_pod.count[PL_MEMORY], rows[i].count_gi * GI);
        assert_row(rows[i].pod_is, of_pod.peak, rows[i].peak_gi * GI);
    }
}

/* The node's figure is 40Gi, of which the pod's own is 10. It reserves 20Gi, and has huge pages. */
TEST(what_only_the_nodes_figure_shows_does_not_hide_in_its_reservation)
{
    enum { HIDES = PL_POD_HIDES_MEMORY };
    const struct {
        const char *when;
        struct pl_pod_info pod;
        int32_t system_known;
        int64_t system_gi, used_gi;
    } rows[] = {
        {"it is the system's", POD(AGED(HOUR), USING(10 * GI)), 1, 2, 20},
        {"a memory volume", POD(.flags = HIDES, AGED(HOUR), USING(10 * GI)), 1, 2, 38},
        {"within its limit", POD(.flags = HIDES, AGED(HOUR), USING(10 * GI), .limit = {25 * GI}), 1,
         2, 25},
        {"the least of any node stands in", POD(.flags = HIDES, AGED(HOUR), USING(10 * GI)), 0, 5,
         35},
        {"unless that is too much", POD(.flags = HIDES, AGED(HOUR), USING(10 * GI)), 0, 30, 40},
        {"an old pod is not listed", POD(AGED(HOUR), .request = {30 * GI}), 1, 2, 30},
    };
    struct pl_node_info node = node_info(40 * GI);
    node.node.capacity[PL_MEMORY] = 170 * GI;
    node.huge_pages = 50 * GI;
    for (int32_t i = 0; i < COUNT(rows); i++) {
        struct pl_cluster cluster = cluster_now();
        cluster.system_known = rows[i].system_known;
        cluster.system_memory = rows[i].system_gi * GI;
        const struct pl_figures figures = project(cluster, node, rows[i].pod, NONE).figures;
        assert_row(rows[i].when, figures.used[PL_MEMORY], rows[i].used_gi * GI);
        assert_row(rows[i].when, figures.projected[PL_MEMORY], rows[i].used_gi * GI);
    }
}

TEST(the_systems_use_is_learned_from_nodes_that_hide_nothing_and_then_kept)
{
    const struct pl_settings settings = default_settings();
    const struct pl_pod_info hiding = POD(.flags = PL_POD_HIDES_MEMORY, AGED(HOUR), USING(0));
    const struct {
        int32_t slot, pods;
        int64_t uses_gi, system_gi;
    } steps[] = {
        {0, 1, 7, 7},  /* none is seen yet, so the least stands in */
        {1, 1, 6, 6},  /* a lower one */
        {1, 0, 9, 7},  /* one node's word, against another that has less in all */
        {2, 1, 30, 9}, /* most now have as much */
        {1, 1, 40, 9}, /* every node hides some, and it is kept */
        {2, 0, 2, 2},  /* it is seen again */
        {1, 0, 60, 2}, /* the lower of two */
        {2, 1, 3, 7},  /* only an empty node is left, whose figure has pods that are gone */
        {1, 1, 50, 7}, /* and it is not believed later either */
    };
    int64_t table[3 * PL_TABLE_COLUMNS] = {0};
    int64_t scratch[3];
    struct pl_cluster cluster = cluster_now();
    for (int32_t i = 0; i < COUNT(steps); i++) {
        const struct pl_node_info node = node_info(steps[i].uses_gi * GI);
        struct pl_node_figures figures = {0};
        assert_same(pl_project_node(&settings, &cluster, &node, &hiding, &NONE, steps[i].pods,
                                    table, (struct pl_place){steps[i].slot, 3}, &figures),
                    PL_OK);
        const int32_t changed = pl_learn_cluster(table, 3, scratch, &cluster);
        assert_true(changed == 1 || (i > 0 && steps[i].system_gi == steps[i - 1].system_gi));
        assert_same(pl_learn_cluster(table, 3, scratch, &cluster), 0);
        assert_same(cluster.system_memory, steps[i].system_gi * GI);
    }
}

TEST(a_new_node_is_held_to_its_pods_estimates_while_others_have_figures)
{
    struct pl_node_info node = node_info(0);
    struct pl_cluster cluster = cluster_now();
    const struct pl_pod_info pod = POD(.request = {GI});
    node.node.usage.at_ms = 0;
    node.node.created_ms = NOW - 10 * MINUTE;
    assert_same(project(cluster, node, pod, NONE).figures.fresh_until_ms, 0);
    cluster.sampled_ms = NOW;
    assert_same(project(cluster, node, pod, NONE).figures.fresh_until_ms, NOW + 3 * MINUTE);
    assert_false(project(cluster, node, pod, NONE).fresh);
    node.node.created_ms = NOW - HOUR;
    assert_same(project(cluster, node, pod, NONE).figures.fresh_until_ms, 0);
}

static int32_t accept(struct pl_node_clock *clock, int64_t at_ms, int64_t now_ms)
{
    const struct pl_settings settings = default_settings();
    const int64_t capacity[PL_MEASURED] = {100 * GI, 100000};
    struct pl_cluster cluster = {.now_ms = now_ms};
    return pl_accept_figure(&settings, &(struct pl_usage){{GI, 0}, at_ms}, capacity, clock,
                            &cluster);
}

TEST(a_figure_belongs_to_one_node_object)
{
    const struct pl_settings settings = default_settings();
    struct pl_node_clock clock = {.created_ms = NOW};
    assert_false(accept(&clock, NOW - MINUTE, NOW));
    assert_false(accept(&clock, NOW - MINUTE, NOW + SECOND));
    assert_false(pl_is_fresh(&settings, &clock, NOW));
    assert_true(accept(&clock, NOW - MINUTE + SECOND, NOW + SECOND)); /* its clock is behind */
    assert_true(pl_is_fresh(&settings, &clock, NOW));

    clock = (struct pl_node_clock){.created_ms = NOW, .inherited_ms = NOW + MINUTE};
    assert_false(accept(&clock, NOW + MINUTE, NOW)); /* its namesake's was ahead */
    assert_true(accept(&clock, NOW + DAY, NOW));
    assert_true(accept(&clock, NOW + DAY, NOW));
    assert_false(pl_is_fresh(&settings, &clock, NOW));
}

TEST(a_departure_is_credited_only_against_figures_from_before_it)
{
    for (int64_t behind_ms = -MINUTE; behind_ms <= MINUTE; behind_ms += MINUTE) {
        const int64_t then_ms = NOW - behind_ms;
        struct pl_node_clock clock = {0};
        struct pl_pod_info pod = POD(AGED(HOUR), .usage = {{GI, 0}, then_ms});
        assert_true(accept(&clock, then_ms, NOW));
        assert_same(pl_depart(&clock, NOW + 20 * SECOND, &pod), PL_OK);
        assert_true(pl_still_in_figure(&pod, then_ms));
        assert_true(pl_still_in_figure(&pod, then_ms + 15 * SECOND));
        assert_false(pl_still_in_figure(&pod, then_ms + 20 * SECOND));
        assert_false(pl_still_in_figure(&pod, then_ms - MINUTE)); /* the clock was set back */
    }
}

TEST(a_missing_argument_is_refused)
{
    const struct pl_settings settings = default_settings();
    struct pl_node_clock clock = {0};
    struct pl_pod_info pod = {0};
    struct pl_cluster cluster = {0};
    int64_t table[PL_TABLE_COLUMNS] = {0};
    assert_same(pl_accept_figure(&settings, &pod.usage, pod.limit, NULL, &cluster), PL_BAD_CALL);
    assert_same(pl_is_fresh(&settings, NULL, NOW), PL_BAD_CALL);
    assert_same(pl_depart(&clock, NOW, NULL), PL_BAD_CALL);
    assert_same(pl_still_in_figure(NULL, NOW), PL_BAD_CALL);
    assert_same(pl_learn_cluster(table, 1, table, NULL), PL_BAD_CALL);
    assert_same(pl_count_pod(&settings, &cluster, NULL, &pod, &NONE, NULL), PL_BAD_CALL);
    assert_same(pl_project_node(&settings, &cluster, NULL, NULL, NULL, 0, table,
                                (struct pl_place){0, 1}, NULL),
                PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest figures[] = {
        cmocka_unit_test(what_a_bound_pod_counts_for_and_adds_to_the_peak),
        cmocka_unit_test(what_only_the_nodes_figure_shows_does_not_hide_in_its_reservation),
        cmocka_unit_test(the_systems_use_is_learned_from_nodes_that_hide_nothing_and_then_kept),
        cmocka_unit_test(a_new_node_is_held_to_its_pods_estimates_while_others_have_figures),
        cmocka_unit_test(a_figure_belongs_to_one_node_object),
        cmocka_unit_test(a_departure_is_credited_only_against_figures_from_before_it),
        cmocka_unit_test(a_missing_argument_is_refused),
    };
    return cmocka_run_group_tests(figures, NULL, NULL);
}
