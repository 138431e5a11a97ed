/* What a node uses and will use. It has 100Gi to allocate and was sampled just now. */
#include "support/fleet.h"
#include "support/properties.h"

static struct pl_figures figures_of(struct pl_node node, const struct pl_pod_info *pods,
                                    int32_t count)
{
    const struct pl_settings settings = default_settings();
    const struct pl_cluster cluster = {.now_ms = NOW};
    const struct pl_pod_history none[2] = {0};
    int64_t table[PL_TABLE_COLUMNS];
    struct pl_node_figures figures;
    assert_in_range(count, 0, COUNT(none));
    assert_same(pl_project_node(&settings, &cluster, &(struct pl_node_info){.node = node}, pods,
                                none, count, table, (struct pl_place){0, 1}, &figures),
                PL_OK);
    return figures.figures;
}

TEST(used_is_the_larger_of_the_kubelets_two_signals)
{
    const struct pl_pod_info pods[] = {pod_using(30 * GI, HOUR), pod_using(20 * GI, HOUR)};
    struct pl_node node = node_using(70 * GI, 0);
    node.capacity[PL_MEMORY] = 110 * GI;
    assert_same(figures_of(node, pods, 2).used[PL_MEMORY], (70 - 10) * GI);
    node.usage.amount[PL_MEMORY] = 55 * GI;
    assert_same(figures_of(node, pods, 2).used[PL_MEMORY], (30 + 20) * GI);
}

static struct pl_pod_info requesting(int64_t memory, struct pl_pod_info pod)
{
    pod.request[PL_MEMORY] = memory;
    return pod;
}

static struct pl_pod_info restarted(struct pl_pod_info pod)
{
    pod.last_start_ms = NOW - SECOND;
    return pod;
}

static struct pl_pod_info measured_later(struct pl_pod_info pod)
{
    pod.first_start_ms = pod.last_start_ms = NOW + SECOND;
    pod.usage.at_ms = NOW + 10 * SECOND;
    return pod;
}

static struct pl_pod_info departed(int64_t node_seen_ms, int64_t left_ms, struct pl_pod_info pod)
{
    pod.node_seen_ms = node_seen_ms;
    pod.left_ms = left_ms;
    return pod;
}

TEST(projected_adds_what_is_to_come_and_drops_what_has_left)
{
    const struct pl_pod_info old = pod_using(3 * GI, HOUR);
    const struct pl_pod_info young = pod_using(3 * GI, MINUTE);
    const struct {
        const char *pod_is;
        struct pl_pod_info pod;
        int64_t projected_gi;
    } rows[] = {
        {"warm, so its request is history", requesting(8 * GI, old), 50},
        {"not in the sample", {.request = {8 * GI}}, 50 + 8},
        {"old, so in the figure though not listed",
         {.request = {8 * GI}, .first_start_ms = NOW - HOUR},
         50},
        {"young and under its estimate", requesting(8 * GI, young), 50 + 8 - 3},
        {"young and over it", requesting(GI, young), 50},
        {"young again", requesting(8 * GI, restarted(old)), 50 + 8 - 3},
        {"newer than the node's figure", requesting(GI, measured_later(young)), 50 + 3},
        {"gone since this figure", departed(NOW, 0, old), 50 - 3},
        {"gone before this figure", departed(NOW - MINUTE, 0, old), 50},
        {"gone after a figure that came late", departed(NOW - MINUTE, NOW + SECOND, old), 50 - 3},
        {"gone, and never in the figure", departed(NOW, 0, measured_later(young)), 50},
        {"gone, and never measured", {.request = {8 * GI}, .node_seen_ms = NOW}, 50},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_figures figures = figures_of(node_using(50 * GI, 0), &rows[i].pod, 1);
        assert_row(rows[i].pod_is, figures.used[PL_MEMORY], 50 * GI);
        assert_row(rows[i].pod_is, figures.projected[PL_MEMORY], rows[i].projected_gi * GI);
        assert_row(rows[i].pod_is, pl_still_in_figure(&rows[i].pod, NOW),
                   rows[i].projected_gi < 50);
    }
}

TEST(an_absurd_figure_is_no_figure)
{
    assert_same(figures_of(node_using(400 * GI, 0), NULL, 0).fresh_until_ms, NOW + 3 * MINUTE);
    assert_same(figures_of(node_using(400 * GI + 1, 0), NULL, 0).fresh_until_ms, 0);
    assert_same(figures_of(node_using(GI, -1), NULL, 0).used[PL_MEMORY], 0);
}

TEST(random_nodes_agree_with_the_oracle)
{
    for_seeds(2000, false, projecting_is_sound);
}

TEST(extreme_figures_do_not_overflow)
{
    for_seeds(4000, true, projecting_is_sound);
}

int main(void)
{
    const struct CMUnitTest project[] = {
        cmocka_unit_test(used_is_the_larger_of_the_kubelets_two_signals),
        cmocka_unit_test(projected_adds_what_is_to_come_and_drops_what_has_left),
        cmocka_unit_test(an_absurd_figure_is_no_figure),
        cmocka_unit_test(random_nodes_agree_with_the_oracle),
        cmocka_unit_test(extreme_figures_do_not_overflow),
    };
    return cmocka_run_group_tests(project, NULL, NULL);
}
