/* The line, at 85% of a node of 100Gi, for a pod that requests 1Gi and is expected to use 5Gi. */
#include "support/fleet.h"

static struct fleet *one_slot(void)
{
    struct fleet *fleet = fleet_new(1, 0);
    fleet->placement.pod.info.request[PL_MEMORY] = GI;
    fleet_expect(fleet, 5 * GI, 1000);
    return fleet;
}

static int32_t verdict_on(struct fleet *fleet, struct pl_node node)
{
    fleet_put(fleet, 0, node);
    fleet_classify(fleet);
    return fleet->verdicts[0];
}

TEST(a_node_is_refused_over_the_line_unless_its_pods_are_within_their_requests)
{
    const struct {
        const char *when;
        int64_t used, requested;
        int32_t own_ceiling_bp, verdict;
    } rows[] = {
        {"80 + 5 is on the line", 80 * GI, 0, 0, 0},
        {"a byte over it", 80 * GI + 1, 0, 0, PL_OVER_MEMORY},
        {"90 + 5 is 5 over 89 + 1 requested", 90 * GI, 89 * GI, 0, 0},
        {"a byte more", 90 * GI + 1, 89 * GI, 0, PL_OVER_MEMORY},
        {"within requests, 95 + 5 fills the node", 95 * GI, 99 * GI, 0, 0},
        {"within requests, but over 100", 95 * GI + 1, 99 * GI, 0, PL_OVER_MEMORY},
        {"87 + 5 on its own line of 92", 87 * GI, 0, 9200, 0},
        {"46 + 5 over its own line of 50", 46 * GI, 0, 5000, PL_OVER_MEMORY},
        {"its line is off", 150 * GI, 0, PL_LINE_OFF, 0},
        {"no room for the request", 0, 99 * GI + 1, 0, PL_FULL},
    };
    struct fleet *fleet = one_slot();
    for (int32_t i = 0; i < COUNT(rows); i++) {
        struct pl_node node = node_using(rows[i].used, 0);
        node.requested[PL_MEMORY] = rows[i].requested;
        node.memory_ceiling_bp = rows[i].own_ceiling_bp;
        assert_row(rows[i].when, verdict_on(fleet, node), rows[i].verdict);
    }
    fleet_free(fleet);
}

TEST(only_a_fresh_sample_refuses)
{
    const struct {
        const char *sampled;
        int64_t at_ms;
        int32_t verdict;
    } rows[] = {
        {"maxAge ago", NOW - 3 * MINUTE, PL_OVER_MEMORY},
        {"before that", NOW - 3 * MINUTE - 1, 0},
        {"by a clock a little ahead", NOW + MINUTE, PL_OVER_MEMORY},
        {"by a broken clock", NOW + DAY, 0},
        {"never", 0, 0},
    };
    struct fleet *fleet = one_slot();
    for (int32_t i = 0; i < COUNT(rows); i++) {
        struct pl_node node = node_using(99 * GI, 0);
        node.usage.at_ms = rows[i].at_ms;
        assert_row(rows[i].sampled, verdict_on(fleet, node), rows[i].verdict);
    }
    fleet_free(fleet);
}

TEST(some_pods_are_never_refused)
{
    const int32_t traits[] = {PL_DAEMON, PL_TIED_TO_NODE, PL_SYSTEM_CRITICAL};
    struct fleet *fleet = one_slot();
    for (int32_t i = 0; i < COUNT(traits); i++) {
        fleet->placement.pod.traits = traits[i];
        assert_same(verdict_on(fleet, node_using(99 * GI, 0)), 0);
    }
    fleet_free(fleet);
}

TEST(the_line_moves_to_95_for_an_overdue_pod)
{
    struct fleet *fleet = one_slot();
    fleet_make_overdue(fleet);
    assert_same(verdict_on(fleet, node_using(80 * GI, 0)), 0);
    assert_same(verdict_on(fleet, node_using(90 * GI, 0)), PL_PAST_LINE);
    assert_same(verdict_on(fleet, node_using(90 * GI + 1, 0)), PL_PAST_LINE | PL_OVER_MEMORY);
    fleet_free(fleet);
}

/* Of 110Gi, a threshold of 10Gi evicts at a working set of 100Gi, however little is the pods'. */
TEST(the_last_line_leaves_room_for_the_eviction_threshold)
{
    struct fleet *fleet = one_slot();
    fleet_make_overdue(fleet);
    struct pl_node node = node_using(95 * GI, 0);
    node.capacity[PL_MEMORY] = 110 * GI;
    assert_same(verdict_on(fleet, node), PL_PAST_LINE);
    node.usage.amount[PL_MEMORY]++;
    assert_same(verdict_on(fleet, node), PL_PAST_LINE | PL_OVER_MEMORY);
    fleet_free(fleet);
}

TEST(cpu_has_the_same_rule_once_it_is_set)
{
    struct fleet *fleet = one_slot();
    assert_same(verdict_on(fleet, node_using(0, 120000)), 0);
    fleet->settings.ceiling_bp[PL_CPU] = 7000;
    assert_same(verdict_on(fleet, node_using(0, 69000)), 0);
    assert_same(verdict_on(fleet, node_using(0, 69001)), PL_OVER_CPU);
    fleet_free(fleet);
}

TEST(a_guarded_new_node_is_projected_from_empty)
{
    struct fleet *fleet = one_slot();
    struct pl_node node = node_using(0, 0);
    node.usage.at_ms = 0;
    node.created_ms = NOW - MINUTE;
    fleet_expect(fleet, 86 * GI, 1000);
    assert_same(verdict_on(fleet, node), 0);
    fleet->settings.guard_new_nodes = 1;
    assert_same(verdict_on(fleet, node), PL_OVER_MEMORY);
    node.created_ms = NOW - HOUR;
    assert_same(verdict_on(fleet, node), 0);
    fleet_free(fleet);
}

TEST(an_emptied_slot_refuses_nothing_even_with_a_clock_near_zero)
{
    struct fleet *fleet = one_slot();
    fleet_put(fleet, 0, node_using(99 * GI, 0));
    fleet_remove(fleet, 0);
    fleet->plan.demand.now_ms = 1;
    fleet_classify(fleet);
    assert_same(fleet->verdicts[0], PL_EMPTY | PL_FULL);
    fleet_free(fleet);
}

static void put_with(struct fleet *fleet, struct pl_node node, const struct pl_pod_info *pods,
                     int32_t count)
{
    const struct pl_pod_history none[2] = {0};
    assert_in_range(count, 0, COUNT(none));
    assert_same(pl_project_node(&fleet->settings, &(struct pl_cluster){.now_ms = NOW},
                                &(struct pl_node_info){.node = node}, pods, none, count,
                                fleet->table, (struct pl_place){0, 1},
                                &(struct pl_node_figures){0}),
                PL_OK);
}

TEST(an_empty_node_takes_a_learned_estimate_up_to_its_size)
{
    struct fleet *fleet = one_slot();
    put_with(fleet, node_using(0, 0), NULL, 0);
    for (int32_t over = 0; over <= 1; over++) {
        fleet_expect(fleet, 100 * GI + over, 0);
        fleet_classify(fleet);
        assert_same(fleet->verdicts[0], over ? PL_OVER_MEMORY : 0);
    }
    fleet_free(fleet);
}

/* There the pod counts at its request, since preemption made no room for an estimate. */
TEST(where_victims_made_room_only_allocatable_refuses)
{
    struct fleet *fleet = one_slot();
    fleet->placement.nominated = 0;
    assert_same(verdict_on(fleet, node_using(99 * GI, 0)), 0);
    assert_same(verdict_on(fleet, node_using(99 * GI + 1, 0)), PL_OVER_MEMORY);
    fleet_free(fleet);
}

/* Without the victim, 88 + 5 are used. 80 + 1 are requested, and 7 more make that within 5. */
TEST(what_a_victim_requests_and_does_not_use_still_counts_as_requested)
{
    struct fleet *fleet = one_slot();
    struct pl_node node = node_using(90 * GI, 0);
    node.requested[PL_MEMORY] = 80 * GI;
    struct pl_pod_info pods[] = {pod_using(88 * GI, HOUR), pod_using(2 * GI, HOUR)};
    pods[1].flags = PL_POD_VICTIM;
    for (int32_t short_by = 0; short_by <= 1; short_by++) {
        pods[1].request[PL_MEMORY] = (2 + 7) * GI - short_by;
        put_with(fleet, node, pods, COUNT(pods));
        fleet_classify(fleet);
        assert_same(fleet->verdicts[0], short_by ? PL_OVER_MEMORY : 0);
    }
    fleet_free(fleet);
}

TEST(relief_is_the_excess_unless_the_node_uses_less_than_that)
{
    const struct {
        const char *when;
        int64_t learned, stated, relief;
    } rows[] = {
        {"it fits", 75 * GI, 0, 0},
        {"all 10 that the node uses must go", 85 * GI, 0, 10 * GI},
        {"a byte more than that", 85 * GI + 1, 0, PL_NEEDS_EMPTY_NODE},
        {"as large as the node", 100 * GI, 0, PL_NEEDS_EMPTY_NODE},
        {"larger", 100 * GI + 1, 0, PL_NEEDS_LARGER_NODE},
        {"a stated size counts on an empty node too", 0, 90 * GI, PL_NEEDS_LARGER_NODE},
    };
    struct fleet *fleet = one_slot();
    fleet_put(fleet, 0, node_using(10 * GI, 0));
    for (int32_t i = 0; i < COUNT(rows); i++) {
        fleet_expect(fleet, rows[i].learned, 0);
        fleet->placement.pod.info.expected_memory = rows[i].stated;
        fleet_classify(fleet);
        int64_t relief[PL_MEASURED];
        assert_same(pl_relief(fleet->table, &fleet->placement, &fleet->plan, 0, relief), PL_OK);
        assert_row(rows[i].when, relief[PL_MEMORY], rows[i].relief);
    }
    fleet_free(fleet);
}

int main(void)
{
    const struct CMUnitTest headroom[] = {
        cmocka_unit_test(a_node_is_refused_over_the_line_unless_its_pods_are_within_their_requests),
        cmocka_unit_test(only_a_fresh_sample_refuses),
        cmocka_unit_test(some_pods_are_never_refused),
        cmocka_unit_test(the_line_moves_to_95_for_an_overdue_pod),
        cmocka_unit_test(the_last_line_leaves_room_for_the_eviction_threshold),
        cmocka_unit_test(cpu_has_the_same_rule_once_it_is_set),
        cmocka_unit_test(a_guarded_new_node_is_projected_from_empty),
        cmocka_unit_test(an_emptied_slot_refuses_nothing_even_with_a_clock_near_zero),
        cmocka_unit_test(an_empty_node_takes_a_learned_estimate_up_to_its_size),
        cmocka_unit_test(where_victims_made_room_only_allocatable_refuses),
        cmocka_unit_test(what_a_victim_requests_and_does_not_use_still_counts_as_requested),
        cmocka_unit_test(relief_is_the_excess_unless_the_node_uses_less_than_that),
    };
    return cmocka_run_group_tests(headroom, NULL, NULL);
}
