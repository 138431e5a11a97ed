/* The steps between a pod's own rules and the vote: apart, GPUs and warmth. */
#include "support/scene.h"

/* Tells the plan of the other replicas, with a digit for the slot of each. */
static void replicas_on(struct scene *s, const char *slots, const char *zones)
{
    struct fleet *f = s->fleet;
    fleet_write(fleet_column(f, PL_COLUMN_ZONE_LABEL), zones);
    f->plan.gathering = (struct pl_gathering){0};
    for (const char *digit = slots; *digit != '\0'; digit++)
        assert_same(pl_gather(&f->plan, f->columns, &(int32_t){*digit - '0'}, 1), PL_OK);
}

static void size_is_known(struct scene *s)
{
    s->fleet->placement.pod.history.like = (struct pl_like_usage){.warm = {GI, 1000}};
}

static void pack(struct scene *s)
{
    s->fleet->settings.strategy = PL_PACK;
    prepare(&s->fleet->settings);
    for (int32_t i = 0; i < s->fleet->slots; i++) /* a node's warmth goes by the strategy */
        put(s, i, node_info(10 * GI), 1);
}

static struct pl_node_info busy(int64_t memory_gi, int64_t cores)
{
    return (struct pl_node_info){.node = node_using(memory_gi * GI, cores * 1000)};
}

/* Replaces a node with one that has this pod, in this cluster. */
static void put_with(struct scene *s, int32_t slot, struct pl_cluster cluster,
                     struct pl_node_info node, struct pl_pod_info pod,
                     struct pl_pod_history history)
{
    struct pl_node_figures figures = {0};
    assert_same(pl_project_node(&s->fleet->settings, &cluster, &node, &pod, &history, 1,
                                s->fleet->table, (struct pl_place){slot, s->fleet->slots},
                                &figures),
                PL_OK);
}

#define CLUSTER ((struct pl_cluster){.now_ms = NOW, .sampled_ms = NOW})

TEST(a_second_node_and_a_second_zone_come_before_warmth)
{
    struct scene s = SCENE(10, 10, 75, 82);
    size_is_known(&s);
    replicas_on(&s, "00", "0000");
    EXPECT_VOTE(&s, "0100");
    s.filters = ".x..";
    EXPECT_VOTE(&s, "0010");
    s.filters = NULL;
    replicas_on(&s, "01", "1122");
    EXPECT_VOTE(&s, "0010");
    replicas_on(&s, "01", "1102"); /* a node with no label may be in any zone */
    EXPECT_VOTE(&s, "0001");
    replicas_on(&s, "02", "1122");
    EXPECT_VOTE(&s, "1100");
    end(&s);
}

TEST(a_workload_that_cannot_be_further_apart_costs_no_filter)
{
    struct scene s = SCENE(10, 10, 10);
    replicas_on(&s, "01", "111");
    EXPECT_VOTE(&s, "111");
    assert_same(s.prepared, 0);
    end(&s);
}

TEST(apart_yields_to_the_pods_rules_and_to_the_line)
{
    struct scene s = SCENE(10, 10, 90);
    size_is_known(&s);
    replicas_on(&s, "0", "112");
    EXPECT_VOTE(&s, "010");
    s.fleet->rules = RULES("preferences", "weighted");
    EXPECT_VOTE(&s, "110");
    s.fleet->rules = (struct pl_rules){0};
    fleet_prefer(s.fleet, 1, "100");
    EXPECT_VOTE(&s, "100");
    end(&s);
}

TEST(a_pod_of_unknown_size_keeps_off_a_node_that_is_warm_now_and_off_no_other)
{
    struct scene s = SCENE(10, 75);
    replicas_on(&s, "0", "00");
    EXPECT_VOTE(&s, "10");
    s.fleet->placement.pod.info.limit[PL_MEMORY] = GI; /* which is its request */
    EXPECT_VOTE(&s, "01");
    s.fleet->placement.pod.info.limit[PL_MEMORY] = 0;
    put(&s, 1, busy(10, 90), 1);
    EXPECT_VOTE(&s, "10");
    put(&s, 0, node_info(75 * GI), 1); /* there is no cool node to keep to */
    EXPECT_VOTE(&s, "01");
    put(&s, 0, node_info(10 * GI), 1);
    put_with(&s, 1, CLUSTER, node_info(GI), POD(AGED(HOUR), USING(GI)),
             HISTORY(.most_used = 80 * GI));
    EXPECT_VOTE(&s, "01");
    put_with(&s, 1, CLUSTER, node_info(GI), POD(AGED(SECOND), USING(GI), .request = {75 * GI}),
             HISTORY(.most_used = 0));
    EXPECT_VOTE(&s, "01");
    end(&s);
}

TEST(pack_keeps_a_workload_apart_only_on_nodes_that_are_in_use)
{
    struct scene s = SCENE(0, 0, 0, 0);
    pack(&s);
    struct pl_node_info emptied = node_info(10 * GI);
    emptied.emptied = 1;
    put(&s, 1, node_info(0), 0);
    put(&s, 2, emptied, 1);
    put(&s, 3, node_info(80 * GI), 1);
    replicas_on(&s, "0", "0000");
    EXPECT_VOTE(&s, "0001");
    s.filters = "...x";
    EXPECT_VOTE(&s, "1100"); /* and the score then takes the fuller */
    end(&s);
}

TEST(cool_memory_draws_no_pod_onto_busy_cpus)
{
    struct scene s = SCENE(0, 56, 83, 0);
    put(&s, 0, busy(5, 86), 1);
    put(&s, 3, busy(5, 99), 1);
    EXPECT_VOTE(&s, "0100");
    s.filters = ".x..";
    EXPECT_VOTE(&s, "0010");
    s.filters = ".xx.";
    EXPECT_VOTE(&s, "1000");
    s.filters = "xxx.";
    EXPECT_VOTE(&s, "0001"); /* CPU refuses nothing */
    end(&s);
}

TEST(cpu_is_warm_by_the_pods_start_and_by_peaks_but_not_by_an_idle_request)
{
    struct scene s = SCENE(10, 10);
    put(&s, 0, busy(10, 70), 1);
    EXPECT_VOTE(&s, "11");
    s.fleet->placement.pod.history.like =
        (struct pl_like_usage){.warm = {GI, 10}, .start = {GI, 16000}};
    EXPECT_VOTE(&s, "01");
    s.fleet->placement.pod.history = HISTORY(.like.warm = {GI, 10}, .workload.cpu_peak = 16000);
    EXPECT_VOTE(&s, "01");
    s.fleet->placement.pod.history = HISTORY(.like.warm = {GI, 10});
    s.fleet->placement.pod.info.request[PL_CPU] = 20000;
    EXPECT_VOTE(&s, "11");
    put_with(&s, 0, CLUSTER, node_info(GI), POD(AGED(HOUR), USING(GI)),
             HISTORY(.workload.cpu_peak = 90000));
    EXPECT_VOTE(&s, "01");
    put_with(&s, 0, CLUSTER, node_info(GI), POD(AGED(SECOND), .request = {GI, 90000}),
             HISTORY(.like.warm = {GI, 10}));
    EXPECT_VOTE(&s, "11");
    end(&s);
}

TEST(a_cpu_line_takes_the_place_of_85_percent)
{
    struct scene s = SCENE(10, 10);
    s.fleet->settings.ceiling_bp[PL_CPU] = 9500;
    put(&s, 0, busy(10, 90), 1);
    EXPECT_VOTE(&s, "11");
    end(&s);
}

TEST(pack_passes_over_busy_cpus_and_takes_the_least_busy_if_all_are)
{
    struct scene s = SCENE(0, 0, 0);
    pack(&s);
    put(&s, 0, busy(60, 99), 1);
    put(&s, 1, busy(50, 86), 1);
    EXPECT_VOTE(&s, "001");
    s.filters = "..x";
    EXPECT_VOTE(&s, "010");
    end(&s);
}

TEST(under_pack_a_gpu_pod_goes_where_the_gpus_are_fullest)
{
    struct scene s = SCENE(0, 0, 0);
    pack(&s);
    put(&s, 0, node_info(70 * GI), 1);
    put(&s, 1, busy(10, 90), 1);
    s.fleet->placement.flags |= PL_PACKS_GPUS;
    fleet_write(fleet_column(s.fleet, PL_COLUMN_FREE_GPUS), "935");
    EXPECT_VOTE(&s, "010");
    struct pl_node_info emptied = node_info(10 * GI);
    emptied.emptied = 1;
    put(&s, 1, emptied, 1);
    EXPECT_VOTE(&s, "001");
    end(&s);
}

/* Takes the figure of the last node away, and gives it a pod that was bound so long ago. */
static void go_dark(struct scene *s, int64_t pod_gi, int64_t bound_ago_ms)
{
    struct fleet *f = s->fleet;
    struct pl_cluster cluster = CLUSTER;
    struct pl_node_info dark = node_info(0);
    dark.node.usage.at_ms = 0;
    dark.node.created_ms = NOW - DAY;
    int64_t scratch[8];
    for (int32_t pass = 0; pass < 2; pass++) {
        put_with(s, f->slots - 1, cluster, dark, POD(AGED(bound_ago_ms)),
                 HISTORY(.like.warm = {pod_gi * GI}));
        assert_true(pl_learn_cluster(f->table, f->slots, scratch, &cluster) >= 0);
    }
}

TEST(a_node_with_no_figure_draws_no_pods)
{
    struct scene s = SCENE(20, 40, 60, 0);
    s.fleet->settings.scored_count = 1;
    go_dark(&s, 10, HOUR);
    run(&s);
    assert_same(score(&s, 3), score(&s, 1));
    go_dark(&s, 20, 0);
    assert_same(score(&s, 3), score(&s, 2));
    go_dark(&s, 80, HOUR);
    EXPECT_VOTE(&s, "1110");
    replicas_on(&s, "0", "1112"); /* a guess at its use is no reason to gather a workload */
    EXPECT_VOTE(&s, "0001");
    replicas_on(&s, "", "0000");
    s.filters = "xxx.";
    EXPECT_VOTE(&s, "0001");
    s.filters = NULL;
    pack(&s);
    go_dark(&s, 50, HOUR);
    EXPECT_VOTE(&s, "1110");
    end(&s);
}

int main(void)
{
    const struct CMUnitTest steering[] = {
        cmocka_unit_test(a_second_node_and_a_second_zone_come_before_warmth),
        cmocka_unit_test(a_workload_that_cannot_be_further_apart_costs_no_filter),
        cmocka_unit_test(apart_yields_to_the_pods_rules_and_to_the_line),
        cmocka_unit_test(a_pod_of_unknown_size_keeps_off_a_node_that_is_warm_now_and_off_no_other),
        cmocka_unit_test(pack_keeps_a_workload_apart_only_on_nodes_that_are_in_use),
        cmocka_unit_test(cool_memory_draws_no_pod_onto_busy_cpus),
        cmocka_unit_test(cpu_is_warm_by_the_pods_start_and_by_peaks_but_not_by_an_idle_request),
        cmocka_unit_test(a_cpu_line_takes_the_place_of_85_percent),
        cmocka_unit_test(pack_passes_over_busy_cpus_and_takes_the_least_busy_if_all_are),
        cmocka_unit_test(under_pack_a_gpu_pod_goes_where_the_gpus_are_fullest),
        cmocka_unit_test(a_node_with_no_figure_draws_no_pods),
    };
    return cmocka_run_group_tests(steering, NULL, NULL);
}
