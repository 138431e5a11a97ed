/* Whole placements, from rules and columns to the chosen nodes. Each node has 100Gi. */
#include "support/dice.h"
#include "support/scene.h"

TEST(a_pod_that_nothing_touches_costs_no_filter)
{
    struct scene s = SCENE(10, 70);
    EXPECT_VOTE(&s, "11");
    assert_same(s.prepared, 0);
    assert_false(s.fleet->placement.refuses_any);
    end(&s);
}

TEST(the_vote_is_among_cool_nodes_and_those_near_the_coolest_feasible_one)
{
    struct scene s = SCENE(30, 68, 72, 74, 79, 80, 90);
    EXPECT_VOTE(&s, "1100000");
    assert_same(s.fleet->placement.shortlist_count, 0);
    s.filters = "x......";
    EXPECT_VOTE(&s, "0110000");
    s.filters = "xxx....";
    EXPECT_VOTE(&s, "0001100");
    s.fleet->placement.nominated = 5;
    EXPECT_VOTE(&s, "0001110");
    end(&s);
}

TEST(warmth_comes_after_the_pods_rules_and_is_skipped_where_it_means_nothing)
{
    struct scene s = SCENE(10, 72, 80);
    s.fleet->settings.by_requests = 1;
    EXPECT_VOTE(&s, "111");
    s.fleet->settings.by_requests = 0;
    s.fleet->rules = RULES("preferences", "weighted");
    EXPECT_VOTE(&s, "111");
    s.fleet->rules = (struct pl_rules){0};
    fleet_prefer(s.fleet, 1, "011");
    EXPECT_VOTE(&s, "010");
    s.fleet->placement.flags |= PL_CANNOT_NARROW;
    run(&s);
    assert_same(pl_reason(s.fleet->verdicts[0]), PL_RULED_OUT);
    assert_same(pl_reason(s.fleet->verdicts[1]), 0);
    end(&s);
}

TEST(under_pack_a_node_whose_peak_would_pass_the_line_comes_last)
{
    struct scene s = SCENE(10, 60, 80);
    s.fleet->settings.strategy = PL_PACK;
    prepare(&s.fleet->settings);
    put(&s, 2, node_info(80 * GI), 1); /* its warmth goes by the strategy */
    EXPECT_VOTE(&s, "111");
    s.fleet->placement.pod.history.like = (struct pl_like_usage){.warm = {GI}, .peak = 20 * GI};
    EXPECT_VOTE(&s, "110");
    s.filters = "xx.";
    EXPECT_VOTE(&s, "001"); /* a peak refuses no node */
    end(&s);
}

TEST(the_score_counts_peaks_idle_requests_and_the_limit_of_an_unknown_pod)
{
    struct scene s = SCENE(10, 10);
    struct pl_node_info booked = node_info(10 * GI);
    s.fleet->settings.scored_count = 1;
    booked.node.scored_requested[0] = 40 * GI;
    put(&s, 1, booked, 1);
    s.fleet->placement.pod.info.limit[PL_MEMORY] = 20 * GI;
    run(&s);
    assert_same(score(&s, 0), 100 - 10 - 20);
    assert_same(score(&s, 1), 100 - 40 - 20);
    s.fleet->placement.pod.info.limit[PL_MEMORY] = 900 * GI;
    run(&s);
    assert_same(score(&s, 0), 100 - 10 - 50);
    s.fleet->placement.pod.history.like = (struct pl_like_usage){.warm = {GI}, .peak = 5 * GI};
    run(&s);
    assert_same(score(&s, 0), 100 - 10 - 5);
    end(&s);
}

TEST(the_estimate_and_the_evidence_by_what_is_known)
{
    const struct {
        const char *when;
        struct pl_pod_history history;
        int64_t held_ms, estimate_gi, evidence_gi;
        enum pl_estimate_source source;
    } rows[] = {
        {"nothing", HISTORY(.most_used = 0), 0, 1, 1, PL_FROM_REQUEST},
        {"warm pods", HISTORY(.like = {.warm = {9 * GI}, .young = {20 * GI}, .start = {3 * GI}}), 0,
         9, 3, PL_FROM_WARM_PODS},
        {"a spike at the start", HISTORY(.like = {.warm = {2 * GI}, .start = {3 * GI}}), 0, 3, 3,
         PL_FROM_START_SIZE},
        {"after maxHold", HISTORY(.like = {.warm = {9 * GI}, .start = {3 * GI}}), HOUR, 3, 3,
         PL_FROM_START_SIZE},
        {"with no start size", HISTORY(.like.warm = {9 * GI}), HOUR, 9, 1, PL_FROM_WARM_PODS},
        {"small young pods", HISTORY(.like = {.young = {2 * GI}, .start = {3 * GI}}), 0, 3, 3,
         PL_FROM_START_SIZE},
        {"large young pods", HISTORY(.like = {.young = {4 * GI}, .start = {3 * GI}}), 0, 4, 3,
         PL_FROM_YOUNG_PODS},
        {"the fallback", HISTORY(.fallback.start = {5 * GI}), 0, 5, 5, PL_FROM_START_SIZE},
        {"its own come first", HISTORY(.like.start = {2 * GI}, .fallback.warm = {9 * GI}), 0, 2, 2,
         PL_FROM_START_SIZE},
    };
    struct scene s = SCENE(99);
    for (int32_t i = 0; i < COUNT(rows); i++) {
        s.fleet->placement.pod.history = rows[i].history;
        s.fleet->placement.pod.held_since_ms = NOW - rows[i].held_ms;
        EXPECT_VOTE(&s, "0");
        assert_row(rows[i].when, s.fleet->placement.sizes[PL_MEMORY].estimate,
                   rows[i].estimate_gi * GI);
        assert_row(rows[i].when, s.fleet->placement.sizes[PL_MEMORY].evidence,
                   rows[i].evidence_gi * GI);
        assert_row(rows[i].when, s.fleet->placement.sizes[PL_MEMORY].source, rows[i].source);
    }
    end(&s);
}

static int64_t relief(const struct scene *s, int32_t slot)
{
    int64_t amounts[PL_MEASURED];
    assert_same(pl_relief(s->fleet->table, &s->fleet->placement, &s->fleet->plan, slot, amounts),
                PL_OK);
    return amounts[PL_MEMORY];
}

TEST(a_learned_estimate_never_refuses_an_empty_node_that_is_large_enough)
{
    struct scene s = SCENE(0, 0, 0);
    put(&s, 1, node_info(24 * GI), 0);
    put(&s, 2, node_info(25 * GI), 0);
    s.fleet->placement.pod.history.like.warm[PL_MEMORY] = 90 * GI;
    EXPECT_VOTE(&s, "010");
    assert_same(relief(&s, 0), PL_NEEDS_EMPTY_NODE);
    s.fleet->placement.pod.history.like.warm[PL_MEMORY] = 101 * GI;
    EXPECT_VOTE(&s, "000");
    assert_same(relief(&s, 1), PL_NEEDS_LARGER_NODE);
    s.fleet->placement.pod.info.expected_memory = 70 * GI;
    EXPECT_VOTE(&s, "100");
    assert_same(relief(&s, 1), 9 * GI);
    end(&s);
}

TEST(an_overdue_pod_tries_the_usual_line_first_and_then_takes_the_coolest_node)
{
    struct scene s = SCENE(90, 86, 50, 96);
    s.fleet->placement.pod.held_since_ms = NOW - HOUR;
    EXPECT_VOTE(&s, "0010");
    assert_false(s.fleet->plan.demand.overdue);
    s.filters = "..x.";
    EXPECT_VOTE(&s, "0100");
    assert_true(s.fleet->plan.demand.overdue);
    end(&s);
}

TEST(a_split_picks_the_pool_and_a_wait_holds_out_only_where_that_can_help)
{
    const struct {
        const char *emptied, *vote;
    } rows[] = {{"030", "000"}, {"110", "000"}, {"010", "001"}, {"020", "000"}, {"200", "001"}};
    struct scene s = SCENE(10, 10, 0);
    struct pl_node_info young = node_info(10 * GI);
    young.node.created_ms = NOW - MINUTE;
    put(&s, 1, young, 1);
    s.fleet->rules = RULES("split", "spot=9,on-demand=1", "wait", "forever");
    fleet_write(fleet_column(s.fleet, PL_COLUMN_POOL), "110");
    EXPECT_VOTE(&s, "110");
    s.filters = "xx.";
    for (int32_t i = 0; i < COUNT(rows); i++) {
        s.emptied = rows[i].emptied;
        EXPECT_VOTE(&s, rows[i].vote);
        assert_row(s.emptied, s.fleet->placement.spares_victims, rows[i].vote[2] == '0');
    }
    s.fleet->placement.flags |= PL_ONE_NODE;
    EXPECT_VOTE(&s, "000");
    end(&s);
}

TEST(a_spread_rule_bounds_a_preference_over_its_own_label)
{
    struct scene s = SCENE(10, 10);
    fleet_prefer(s.fleet, 5, "10");
    fleet_add_term(s.fleet,
                   (struct pl_term){.kind = PL_SOFT_SPREAD, .max_skew = 1, .matches_self = 1}, "10",
                   "12");
    EXPECT_VOTE(&s, "10");
    s.fleet->placement.bounds_preference[1] = 1;
    EXPECT_VOTE(&s, "01");
    struct pl_miss miss;
    assert_same(pl_missed(&s.fleet->plan, s.fleet->verdicts, s.fleet->columns, 1, &miss), PL_OK);
    assert_same(miss.rule, PL_RULE_NONE);
    fleet_write(fleet_term_column(s.fleet, 1, PL_TERM_COUNT), "11");
    EXPECT_VOTE(&s, "10");
    end(&s);
}

TEST(a_filter_that_fails_or_rejects_the_pod_narrows_nothing)
{
    struct scene s = SCENE(10, 10);
    fleet_prefer(s.fleet, 5, "10");
    s.filters = "!.";
    EXPECT_VOTE(&s, "01");
    assert_same(s.fleet->placement.best, -1);
    s.filters = NULL;
    s.fleet->placement.rejected = 1;
    EXPECT_VOTE(&s, "11");
    end(&s);
}

/* The verdict on node 0, which uses so much, without a victim. */
static int32_t without(struct scene *s, int64_t used_gi, int64_t victim_gi)
{
    const struct pl_cluster cluster = {.now_ms = NOW};
    const struct pl_node_info node = node_info(used_gi * GI);
    const struct pl_pod_info victim =
        POD(.flags = PL_POD_VICTIM, AGED(HOUR), USING(victim_gi * GI));
    struct pl_node_figures figures = {0};
    int64_t row[PL_TABLE_COLUMNS];
    assert_same(pl_project_node(&s->fleet->settings, &cluster, &node, &victim,
                                &HISTORY(.most_used = 0), 1, row, (struct pl_place){0, 1},
                                &figures),
                PL_OK);
    return pl_admit_changed(&s->fleet->settings, row, &s->fleet->placement, &s->fleet->plan, 0,
                            s->fleet->verdicts[0]);
}

TEST(preemption_makes_room_for_the_evidence_and_no_more)
{
    struct scene s = SCENE(80, 70);
    s.fleet->placement.pod.history.like =
        (struct pl_like_usage){.warm = {40 * GI}, .start = {10 * GI}};
    EXPECT_VOTE(&s, "00");
    assert_same(without(&s, 80, 70), PL_OVER_MEMORY); /* the other node has room for 10Gi */
    s.filters = ".x";
    EXPECT_VOTE(&s, "00");
    assert_same(without(&s, 80, 4), PL_OVER_MEMORY);
    assert_same(without(&s, 80, 5), 0);
    put(&s, 0, node_info(75 * GI), 1);
    s.fleet->placement.nominated = 0;
    EXPECT_VOTE(&s, "10");
    end(&s);
}

TEST(a_held_pod_is_woken_only_for_a_node_that_the_line_refused_and_now_admits)
{
    struct scene s = SCENE(90, 10);
    const uint64_t first = 1;
    const struct fleet *f = s.fleet;
    assert_false(pl_has_room(&f->settings, f->table, 2, &s.fleet->placement.pod, NOW, &first, 1));
    assert_true(
        pl_has_room(&f->settings, f->table, 2, &s.fleet->placement.pod, NOW + HOUR, &first, 1));
    put(&s, 0, node_info(84 * GI), 1);
    assert_true(pl_has_room(&f->settings, f->table, 2, &s.fleet->placement.pod, NOW, &first, 1));
    end(&s);
}

static void finds_the_best_class(struct dice *dice)
{
    enum { MOST = 300 };
    const int32_t slots = roll(dice, 1, one_in(dice, 4) ? MOST : 8);
    const int32_t rarity = roll(dice, 1, 40);
    int64_t used[MOST];
    char filters[MOST + 1] = "";
    char preferred[MOST + 1] = "";
    int32_t best = -1;
    for (int32_t i = 0; i < slots; i++) {
        used[i] = roll(dice, 55, 90);
        filters[i] = one_in(dice, rarity) ? '.' : 'x';
        preferred[i] = one_in(dice, 3) ? '1' : '0';
        if (filters[i] == '.' && used[i] < 85 &&
            (best < 0 || preferred[i] > preferred[best] ||
             (preferred[i] == preferred[best] && used[i] < used[best])))
            best = i;
    }
    struct scene s = scene_of(used, slots);
    s.filters = filters;
    s.fleet->placement.attempt = (uint32_t)roll(dice, 0, 1000000);
    s.fleet->settings.shortlist = roll(dice, 1, 8);
    fleet_prefer(s.fleet, 1, preferred);
    run(&s);
    int32_t in_class = 0;
    int32_t voting = 0;
    for (int32_t i = 0; i < slots; i++) {
        const bool belongs = best >= 0 && filters[i] == '.' && used[i] < 85 &&
                             preferred[i] == preferred[best] &&
                             (used[i] <= 70 || used[i] <= used[best] + 5);
        assert_true(belongs || !in_vote(&s, i));
        in_class += belongs;
        voting += in_vote(&s, i);
    }
    assert_same(voting, bounded(in_class, 0, s.fleet->settings.shortlist));
    end(&s);
}

TEST(random_clusters_agree_with_brute_force)
{
    for_seeds(1500, false, finds_the_best_class);
}

TEST(on_a_large_cluster_the_votes_choose_a_plain_pods_shortlist)
{
    enum { NODES = 101, ROOMIEST = 7, NEXT = 60 };
    int64_t used[NODES];
    int32_t hosts[NODES];
    for (int32_t i = 0; i < NODES; i++) {
        used[i] = i == ROOMIEST ? 10 : i == NEXT ? 20 : 40;
        hosts[i] = i + 1;
    }
    struct scene small = scene_of(used, NODES - 1);
    struct scene s = scene_of(used, NODES);
    s.fleet->settings.shortlist = 1;
    run(&s);
    assert_same(s.fleet->placement.shortlist_count, 0);
    small.fleet->placement.flags = s.fleet->placement.flags |= PL_SCORES_KNOWN;
    run(&small);
    assert_same(small.fleet->placement.shortlist_count, 0);
    run(&s);
    assert_same(s.fleet->placement.shortlist_count, 1);
    assert_same(s.fleet->placement.shortlist[0], ROOMIEST);

    struct pl_votes votes = {.slots = NODES, .weights = {2, 2}};
    int32_t cells[NODES * PL_VOTE_COLUMNS];
    const struct pl_pull repels = {.slot = ROOMIEST, .pods = 1, .weight = -1};
    assert_same(pl_add_pulls(&votes, cells, hosts, NODES + 1, &repels, 1), PL_OK);
    s.fleet->votes = &votes;
    s.fleet->vote_cells = cells;
    run(&s);
    assert_same(s.fleet->placement.shortlist[0], NEXT);
    end(&small);
    end(&s);
}

static int32_t shortlisted(struct scene *s)
{
    run(s);
    return s->fleet->placement.shortlist_count;
}

TEST(the_best_node_stands_alone_if_it_fits_and_the_other_scores_must_tie)
{
    enum { NODES = 101, ROOMIEST = 7, WHOLE = 32 };
    int64_t used[NODES];
    char filters[NODES];
    for (int32_t i = 0; i < NODES; i++) {
        used[i] = i == ROOMIEST ? 10 : 40;
        filters[i] = '.';
    }
    struct scene s = scene_of(used, NODES);
    struct pl_votes votes = {.slots = NODES, .weights = {2, 2}};
    int32_t cells[NODES * PL_VOTE_COLUMNS];
    s.fleet->votes = &votes;
    s.fleet->vote_cells = cells;
    s.filters = filters;
    s.fleet->settings.shortlist = WHOLE;
    s.fleet->placement.flags |= PL_SCORES_KNOWN;
    assert_same(shortlisted(&s), 1);
    assert_same(s.fleet->placement.shortlist[0], ROOMIEST);
    assert_same(s.tried, 1);

    filters[ROOMIEST] = 'x';
    assert_same(shortlisted(&s), WHOLE);
    filters[ROOMIEST] = '.';
    votes.images_differ = true;
    assert_same(shortlisted(&s), WHOLE);
    votes.images_differ = false;
    s.fleet->placement.flags |= PL_ALWAYS_VOTE;
    assert_same(shortlisted(&s), WHOLE);
    s.fleet->placement.flags &= ~PL_ALWAYS_VOTE;

    fleet_add_term(s.fleet, (struct pl_term){.kind = PL_NODE_AFFINITY, .weight = 5}, "0", "0");
    assert_same(shortlisted(&s), 1);
    fleet_add_term(s.fleet, (struct pl_term){.kind = PL_POD_AFFINITY, .weight = 5}, "0", "0");
    assert_same(shortlisted(&s), WHOLE);
    end(&s);
}

TEST(a_missing_argument_is_refused)
{
    struct scene s = SCENE(10);
    struct fleet *f = s.fleet;
    const struct pl_attempt attempt = {&f->placement, &f->plan, f->columns, f->verdicts,
                                       f->outcomes,   NULL,     NULL};
    assert_same(pl_schedule(&f->settings, f->table, (struct pl_workload){0}, attempt), PL_BAD_CALL);
    assert_same(pl_schedule(&f->settings, f->table, (struct pl_workload){.rules = &f->rules},
                            (struct pl_attempt){0}),
                PL_BAD_CALL);
    assert_same(pl_score_nodes(&f->settings, f->table, NULL, &f->plan, f->columns, 0), PL_BAD_CALL);
    assert_same(pl_admit_changed(&f->settings, f->table, NULL, &f->plan, 0, 0), PL_BAD_CALL);
    assert_same(pl_has_room(&f->settings, f->table, 1, NULL, NOW, NULL, 0), PL_BAD_CALL);
    assert_same(pl_relief(f->table, &s.fleet->placement, &f->plan, 0, NULL), PL_BAD_CALL);
    end(&s);
}

int main(void)
{
    const struct CMUnitTest schedule[] = {
        cmocka_unit_test(a_pod_that_nothing_touches_costs_no_filter),
        cmocka_unit_test(the_vote_is_among_cool_nodes_and_those_near_the_coolest_feasible_one),
        cmocka_unit_test(warmth_comes_after_the_pods_rules_and_is_skipped_where_it_means_nothing),
        cmocka_unit_test(under_pack_a_node_whose_peak_would_pass_the_line_comes_last),
        cmocka_unit_test(the_score_counts_peaks_idle_requests_and_the_limit_of_an_unknown_pod),
        cmocka_unit_test(the_estimate_and_the_evidence_by_what_is_known),
        cmocka_unit_test(a_learned_estimate_never_refuses_an_empty_node_that_is_large_enough),
        cmocka_unit_test(an_overdue_pod_tries_the_usual_line_first_and_then_takes_the_coolest_node),
        cmocka_unit_test(a_split_picks_the_pool_and_a_wait_holds_out_only_where_that_can_help),
        cmocka_unit_test(a_spread_rule_bounds_a_preference_over_its_own_label),
        cmocka_unit_test(a_filter_that_fails_or_rejects_the_pod_narrows_nothing),
        cmocka_unit_test(preemption_makes_room_for_the_evidence_and_no_more),
        cmocka_unit_test(a_held_pod_is_woken_only_for_a_node_that_the_line_refused_and_now_admits),
        cmocka_unit_test(random_clusters_agree_with_brute_force),
        cmocka_unit_test(on_a_large_cluster_the_votes_choose_a_plain_pods_shortlist),
        cmocka_unit_test(the_best_node_stands_alone_if_it_fits_and_the_other_scores_must_tie),
        cmocka_unit_test(a_missing_argument_is_refused),
    };
    return cmocka_run_group_tests(schedule, NULL, NULL);
}
