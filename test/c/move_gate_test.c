/* What the gate lets through, and what follows a move. */
#include "support/site.h"

#define ARRAYS(site) &(site)->pass, (site)->nodes, (site)->listed, (site)->workloads

/* Workloads of two replicas on node 0, which all ask to be rebalanced. Pod 2w is of workload w. */
static struct site *asking_site(int32_t workloads)
{
    struct site *site = site_new(2, 2 * workloads);
    for (int32_t i = 0; i < 2 * workloads; i++) {
        site_add(site, i / 2, 0, MI);
        site->workloads[i / 2].asks = 1;
    }
    site_list(site);
    return site;
}

static int32_t gate(struct site *site, int32_t pod)
{
    const struct pl_move move = {pod, 1, PL_CAUSE_SPREAD, 1};
    return pl_may_move(&site->pass, site->listed, site->workloads, move);
}

static int32_t may_evict(struct site *site, int32_t pod)
{
    assert_same(pl_begin_moves(ARRAYS(site)), PL_OK);
    return gate(site, pod);
}

static void record(struct site *site, int32_t pod, enum pl_cause cause, enum pl_move_answer answer)
{
    const struct pl_move move = {pod, 1, (int32_t)cause, 0};
    assert_same(pl_record_move(ARRAYS(site), move, (int32_t)answer), PL_OK);
}

static void assert_pause(struct site *site, int64_t ms)
{
    site->pass.now_ms += ms - 1;
    assert_same(may_evict(site, 0), 0);
    site->pass.now_ms++;
    assert_same(may_evict(site, 0), 1);
}

TEST(pods_that_never_move)
{
    static const struct {
        int32_t facts, siblings, blocker;
    } ROWS[] = {
        {0, 2, PL_BLOCKER_NONE},
        {0, 1, PL_BLOCKER_LONE_REPLICA},
        {PL_POD_ASKS_ITSELF, 1, PL_BLOCKER_NONE},
        {PL_POD_UNKNOWN_CONTROLLER, 2, PL_BLOCKER_UNKNOWN_CONTROLLER},
        {PL_POD_ASKS_ITSELF | PL_POD_UNKNOWN_CONTROLLER, 2, PL_BLOCKER_NONE},
        {PL_POD_ASKS_ITSELF | PL_POD_OF_NODE, 2, PL_BLOCKER_OF_NODE},
        {PL_POD_ASKS_ITSELF | PL_POD_LEAVING, 2, PL_BLOCKER_LEAVING},
        {PL_POD_ASKS_ITSELF | PL_POD_OTHER_PROFILE, 2, PL_BLOCKER_OTHER_PROFILE},
        {PL_POD_ASKS_ITSELF | PL_POD_NO_CONTROLLER, 2, PL_BLOCKER_NO_CONTROLLER},
        {PL_POD_ASKS_ITSELF | PL_POD_OF_JOB, 2, PL_BLOCKER_JOB},
        {PL_POD_ASKS_ITSELF | PL_POD_OF_GANG, 2, PL_BLOCKER_GANG},
        {PL_POD_ASKS_ITSELF | PL_POD_LOCAL_VOLUME, 2, PL_BLOCKER_LOCAL_VOLUME},
        {PL_POD_ASKS_ITSELF | PL_POD_PROTECTED, 2, PL_BLOCKER_PROTECTED},
        {PL_POD_ASKS_ITSELF | PL_POD_SHARED_VOLUME, 2, PL_BLOCKER_SHARED_VOLUME},
        {PL_POD_ASKS_ITSELF | PL_POD_CLAIMS_DEVICE, 2, PL_BLOCKER_DEVICE},
        {PL_POD_ASKS_ITSELF | PL_POD_EMPTY_DIR, 2, PL_BLOCKER_EMPTY_DIR},
        {PL_POD_SURGES | PL_POD_BUDGET_FORBIDS, 2, PL_BLOCKER_BUDGET_FORBIDS},
        {PL_POD_BUDGET_NEEDS_SURGE, 2, PL_BLOCKER_BUDGET_FORBIDS},
        {PL_POD_SURGES | PL_POD_BUDGET_NEEDS_SURGE, 2, PL_BLOCKER_NONE},
        {PL_POD_SURGES, 1, PL_BLOCKER_LONE_REPLICA},
        {PL_POD_UNMEASURED, 2, PL_BLOCKER_NONE},
        {PL_POD_ARRIVING, 2, PL_BLOCKER_ARRIVING},
        {PL_POD_OPTED_OUT, 2, PL_BLOCKER_OPTED_OUT},
    };
    struct site *site = asking_site(1);
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        site->listed[0].facts = ROWS[i].facts;
        site->listed[0].siblings = ROWS[i].siblings;
        assert_same(may_evict(site, 0), ROWS[i].blocker == PL_BLOCKER_NONE);
        assert_same(site->listed[0].blocker, ROWS[i].blocker);
        assert_true(pl_ask_repair(ARRAYS(site), 0, site->ranks) == 1);
        assert_same(pl_answer_move(ARRAYS(site), (struct pl_move){0, 1, PL_CAUSE_SPREAD, 1}),
                    ROWS[i].blocker == PL_BLOCKER_NONE);
    }
    site_free(site);
}

TEST(only_a_whole_workload_loses_a_pod)
{
    static const struct {
        int32_t ready, desired, in_flux, whole;
    } ROWS[] = {{2, 2, 0, 1}, {2, 0, 0, 1}, {1, 2, 0, 0}, {2, 3, 0, 0}, {2, 1, 0, 0}, {2, 2, 1, 0}};
    struct site *site = asking_site(1);
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        site->workloads[0].ready = ROWS[i].ready;
        site->workloads[0].desired = ROWS[i].desired;
        site->workloads[0].in_flux = ROWS[i].in_flux;
        assert_same(may_evict(site, 0), ROWS[i].whole);
    }
    site_free(site);
}

TEST(all_causes_share_one_cap_until_replacements_are_ready)
{
    static const enum pl_cause CAUSES[] = {PL_CAUSE_SPLIT, PL_CAUSE_HOT_NODE, PL_CAUSE_EMPTY_NODE};
    struct site *site = asking_site(4);
    for (int32_t w = 0; w < 3; w++) {
        assert_same(may_evict(site, 2 * w), 1);
        record(site, 2 * w, CAUSES[w], PL_MOVE_STARTED);
        assert_same(gate(site, 2 * w + 1), 0);
        site->workloads[w].ready = 1;
    }
    assert_same(gate(site, 6), 0);
    assert_same(may_evict(site, 6), 0);
    assert_same(pl_may_look(&site->pass, site->workloads, 3), 0);
    site->workloads[1].deleted = 1;
    assert_same(may_evict(site, 6), 1);
    assert_same(site->workloads[1].setback, 0);
    site_free(site);
}

TEST(a_replacement_that_never_comes_frees_its_place_after_ten_minutes)
{
    struct site *site = asking_site(2);
    site->pass.max_at_once = 1;
    assert_same(may_evict(site, 2), 1);
    record(site, 2, PL_CAUSE_HOT_NODE, PL_MOVE_STARTED);
    site->workloads[1].counts.replicas = site->workloads[1].ready = 1;
    assert_pause(site, 10 * MINUTE);
    assert_same(site->workloads[1].setback, 1);
    site_free(site);
}

TEST(a_move_that_did_not_help_doubles_the_pause)
{
    static const int64_t PAUSES[] = {1, 2, 4, 8, 16, 32, 64, 64};
    for (enum pl_cause cause = PL_CAUSE_SPLIT; cause <= PL_CAUSE_EMPTY_NODE; cause++) {
        struct site *site = asking_site(1);
        struct pl_move_workload *w = &site->workloads[0];
        w->counts = (struct pl_move_counts){.replicas = 2, .owed = 1, .at_source = 2};
        assert_same(may_evict(site, 0), 1);
        for (int32_t i = 0; i < COUNT(PAUSES); i++) {
            record(site, 0, cause, PL_MOVE_STARTED);
            assert_same(may_evict(site, 0), 0);
            assert_same(w->setback, 1);
            assert_pause(site, PAUSES[i] * MINUTE);
        }
        site->pass.now_ms += DAY;
        record(site, 0, cause, PL_MOVE_STARTED);
        w->counts = (struct pl_move_counts){.replicas = 2, .at_source = 1, .at_target = 1};
        assert_same(may_evict(site, 0), 1);
        record(site, 0, cause, PL_MOVE_FAILED);
        assert_pause(site, MINUTE);
        record(site, 0, cause, PL_MOVE_OVER_BUDGET);
        assert_pause(site, 10 * SECOND);
        site_free(site);
    }
}

TEST(replacements_that_come_back_to_a_hot_node_are_evicted_ever_more_rarely)
{
    struct site *site = site_new(2, 2);
    site->pass.hot_nodes = site->bounces = true;
    site_add(site, 0, 0, 48 * GI);
    site_add(site, 0, 0, 48 * GI);
    assert_same(site_run(site, 130), 6);
    site_free(site);
}

TEST(repairs_that_something_keeps_undoing_slow_down)
{
    struct site *site = asking_site(1);
    int32_t moves = 0;
    for (; may_evict(site, 0); moves++) {
        record(site, 0, PL_CAUSE_PREFERENCE, PL_MOVE_STARTED);
        site->workloads[0].counts.at_target++;
    }
    assert_same(moves, 7);
    site_free(site);
}

TEST(a_new_leader_counts_the_moves_that_may_be_under_way)
{
    struct site *site = asking_site(5);
    for (int32_t w = 1; w < 5; w++) {
        site->workloads[w].ready = w == 4 ? 0 : 1; /* no move takes two pods */
        site->workloads[w].disturbed_ms = NOW - (w == 3 ? HOUR : MINUTE);
    }
    site->pass.new_leader = 1;
    site->pass.max_at_once = 2;
    assert_same(may_evict(site, 0), 0);
    assert_same(site->pass.under_way, 2);
    site->pass.new_leader = 0;
    site->workloads[1].ready = 2;
    assert_same(may_evict(site, 2), 1);
    site_free(site);
}

TEST(a_new_leader_keeps_a_pause_that_is_credible)
{
    struct site *site = asking_site(1);
    assert_same(pl_resume_pause(site->workloads, (struct pl_pause){NOW + DAY, 1}, NOW), PL_OK);
    assert_same(pl_resume_pause(site->workloads, (struct pl_pause){NOW - DAY, 5}, NOW), PL_OK);
    assert_same(may_evict(site, 0), 1);
    assert_same(site->workloads[0].history.pause.setbacks, 0);
    assert_same(pl_resume_pause(site->workloads, (struct pl_pause){NOW + MINUTE, 3}, NOW), PL_OK);
    assert_pause(site, MINUTE);
    record(site, 0, PL_CAUSE_SPLIT, PL_MOVE_FAILED);
    assert_pause(site, 8 * MINUTE);
    site_free(site);
}

TEST(workloads_take_turns_when_a_pass_has_no_time_for_all)
{
    enum { WORKLOADS = 1500 };
    struct site *site = asking_site(WORKLOADS);
    int64_t *due = allocate(WORKLOADS, sizeof *due);
    site->workloads[0].asks = 0;
    for (int32_t pass = 0; pass < 2; pass++, site->pass.now_ms += MINUTE) {
        assert_same(pl_begin_moves(ARRAYS(site)), PL_OK);
        assert_same(pl_due_workloads(&site->pass, site->workloads, due), WORKLOADS - 1);
        for (int32_t i = 0; pl_may_look(&site->pass, site->workloads, (int32_t)due[i]);)
            assert_true(++i < WORKLOADS - 1);
        assert_same(site->pass.cut_short, 1);
    }
    for (int32_t w = 0; w < WORKLOADS; w++)
        assert_same(site->workloads[w].history.looked_ms > 0, w > 0);
    free(due);
    site_free(site);
}

TEST(bad_calls)
{
    struct site *site = asking_site(1);
    const struct pl_move move = {.pod = 0, .target = PL_NONE};
    int32_t *const FIELDS[] = {&site->pass.pod_count, &site->nodes[1].first_pod,
                               &site->nodes[0].pod_count, &site->listed[1].workload,
                               &site->workloads[0].source};
    for (int32_t i = 0; i < COUNT(FIELDS); i++) {
        *FIELDS[i] -= 2;
        assert_same(pl_begin_moves(ARRAYS(site)), PL_BAD_CALL);
        *FIELDS[i] += 2;
    }
    assert_same(pl_begin_moves(&site->pass, NULL, NULL, NULL), PL_BAD_CALL);
    assert_same(pl_begin_moves(ARRAYS(site)), PL_OK);
    assert_same(pl_ask_move(ARRAYS(site), PL_CAUSE_SPLIT, site->ranks), PL_BAD_CALL);
    assert_same(pl_answer_move(ARRAYS(site), move), PL_BAD_CALL);
    assert_same(pl_ask_repair(ARRAYS(site), 2, site->ranks), PL_BAD_CALL);
    assert_same(gate(site, 2), PL_BAD_CALL);
    assert_same(pl_may_look(&site->pass, site->workloads, 1), PL_BAD_CALL);
    assert_same(pl_gathered_replica(ARRAYS(site), 1), PL_NONE);
    assert_same(pl_due_workloads(&site->pass, site->workloads, NULL), PL_BAD_CALL);
    assert_same(pl_record_move(ARRAYS(site), move, -1), PL_BAD_CALL);
    assert_same(pl_record_move(ARRAYS(site), move, PL_MOVE_STARTED), PL_BAD_CALL);
    assert_same(pl_record_move(NULL, NULL, NULL, NULL, move, PL_MOVE_STARTED), PL_BAD_CALL);
    assert_same(pl_resume_move(NULL, PL_CAUSE_HOT_NODE, NOW, NOW), PL_BAD_CALL);
    assert_same(pl_resume_pause(NULL, (struct pl_pause){NOW, 1}, NOW), PL_BAD_CALL);
    site_free(site);
}

TEST(a_move_ends_when_the_old_pod_is_told_to_stop_however_slow_it_is)
{
    struct site *site = asking_site(1);
    struct pl_move_workload *w = &site->workloads[0];
    assert_same(may_evict(site, 0), 1);
    record(site, 0, PL_CAUSE_SPREAD, PL_MOVE_STARTED);
    w->counts.at_target++;
    w->old_pod_runs = 1;
    assert_same(may_evict(site, 0), 0);
    assert_same(site->pass.under_way, 1);
    w->old_pod_runs = 0;
    w->in_flux = 1;
    site->pass.now_ms += HOUR;
    assert_same(may_evict(site, 0), 0); /* the next move waits until it is gone */
    assert_same(site->pass.under_way + w->setback, 0);
    site_free(site);
}

TEST(a_pod_that_waits_for_its_replacement_is_a_move_whoever_began_it)
{
    struct site *site = asking_site(2);
    site->pass.max_at_once = 1;
    site->workloads[1].old_pod_runs = 1;
    site->workloads[1].disturbed_ms = NOW - MINUTE;
    assert_pause(site, 9 * MINUTE);
    assert_same(site->workloads[1].setback, 1);
    site_free(site);
}

TEST(a_workload_that_cannot_surge_does_not_try_again_for_an_hour)
{
    struct site *site = asking_site(1);
    assert_same(may_evict(site, 0), 1);
    record(site, 0, PL_CAUSE_SPREAD, PL_MOVE_STARTED);
    record(site, 0, PL_CAUSE_SPREAD, PL_MOVE_CANNOT_SURGE);
    assert_same(site->pass.under_way, 0);
    for (int32_t later = 0; later < 2; later++) {
        site->pass.now_ms = NOW + HOUR - 1 + later;
        site->listed[0].facts = PL_POD_SURGES;
        assert_same(may_evict(site, 0), 1);
        assert_same(pl_ask_repair(ARRAYS(site), 0, site->ranks), 1);
        assert_same(site->pass.asked.surges, later);
    }
    site_free(site);
}

TEST(a_workload_on_one_node_or_in_one_zone_of_several_has_a_pod_to_move)
{
    static const struct {
        int32_t node, zone, zones, chosen;
    } ROWS[] = {{0, 1, 1, 1}, {1, 1, 1, PL_NONE}, {1, 1, 2, 1}, {1, 2, 2, PL_NONE}};
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct site *site = asking_site(1);
        site->pods[0].facts.facts = PL_POD_PROTECTED;
        site->pods[1].facts.node = ROWS[i].node;
        site->nodes[0].zone = 1;
        site->nodes[1].zone = ROWS[i].zone;
        site->pass.zones = ROWS[i].zones;
        site_list(site);
        assert_same(pl_begin_moves(ARRAYS(site)), PL_OK);
        assert_same(pl_gathered_replica(ARRAYS(site), 0), ROWS[i].chosen);
        site_free(site);
    }
}

int main(void)
{
    const struct CMUnitTest move_gate[] = {
        cmocka_unit_test(pods_that_never_move),
        cmocka_unit_test(only_a_whole_workload_loses_a_pod),
        cmocka_unit_test(all_causes_share_one_cap_until_replacements_are_ready),
        cmocka_unit_test(a_replacement_that_never_comes_frees_its_place_after_ten_minutes),
        cmocka_unit_test(a_move_that_did_not_help_doubles_the_pause),
        cmocka_unit_test(replacements_that_come_back_to_a_hot_node_are_evicted_ever_more_rarely),
        cmocka_unit_test(repairs_that_something_keeps_undoing_slow_down),
        cmocka_unit_test(a_new_leader_counts_the_moves_that_may_be_under_way),
        cmocka_unit_test(a_new_leader_keeps_a_pause_that_is_credible),
        cmocka_unit_test(workloads_take_turns_when_a_pass_has_no_time_for_all),
        cmocka_unit_test(bad_calls),
        cmocka_unit_test(a_move_ends_when_the_old_pod_is_told_to_stop_however_slow_it_is),
        cmocka_unit_test(a_pod_that_waits_for_its_replacement_is_a_move_whoever_began_it),
        cmocka_unit_test(a_workload_that_cannot_surge_does_not_try_again_for_an_hour),
        cmocka_unit_test(a_workload_on_one_node_or_in_one_zone_of_several_has_a_pod_to_move),
    };
    return cmocka_run_group_tests(move_gate, NULL, NULL);
}
