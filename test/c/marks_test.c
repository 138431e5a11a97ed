/* Which nodes an autoscaler is told to keep. Nodes have 100Gi, so that gibibytes are percents. */
#include "plimsoll_marks.h"
#include "support/dice.h"
#include "support/testing.h"

enum { MAX_NODES = 2000, MAX_PODS = 8000, LINE = 85 };

#define AFTER (5 * MINUTE)

struct town {
    struct pl_mark_pass pass;
    struct pl_mark_node nodes[MAX_NODES];
    struct pl_mark_pod pods[MAX_PODS];
    int64_t order[MAX_NODES], targets[MAX_NODES];
    struct {
        int32_t pod, target;
    } moves[MAX_PODS];
    int32_t dry_runs, most_assumed;
};

static struct town town;

static void clear(void)
{
    memset(&town, 0, sizeof town);
    town.pass = (struct pl_mark_pass){.now_ms = NOW, .after_ms = AFTER};
}

static struct pl_mark_node *add_node(void)
{
    struct pl_mark_node *node = &town.nodes[town.pass.node_count++];
    *node = (struct pl_mark_node){.facts = PL_MARK_IN_SERVICE | PL_MARK_REMOVABLE | PL_MARK_EMPTY,
                                  .first_pod = town.pass.pod_count,
                                  .ceiling_bp = {[PL_MEMORY] = LINE * 100},
                                  .allocatable = {[PL_MEMORY] = 100 * GI, [PL_CPU] = 1000}};
    return node;
}

/* To the latest node. */
static void add_pod(int64_t request, int64_t used)
{
    struct pl_mark_node *node = &town.nodes[town.pass.node_count - 1];
    town.pods[town.pass.pod_count++] =
        (struct pl_mark_pod){.request = {request * GI}, .used = {used * GI}};
    node->pod_count++;
    node->facts &= ~PL_MARK_EMPTY;
    node->requested[PL_MEMORY] += request * GI;
    node->projected[PL_MEMORY] += used * GI;
}

static struct pl_mark_node *node_with(int64_t request, int64_t used)
{
    struct pl_mark_node *node = add_node();
    add_pod(request, used);
    return node;
}

static void set_use(int32_t node, int64_t used)
{
    town.nodes[node].projected[PL_MEMORY] = used * GI;
    town.pods[town.nodes[node].first_pod].used[PL_MEMORY] = used * GI;
}

/* Stands in for the scheduler, and knows only of the moves that it is told to assume. */
static int32_t dry_run(void)
{
    const struct pl_mark_pod *pod = &town.pods[town.pass.pod];
    int32_t answer = PL_NO_ROOM;
    for (int32_t t = 0; t < town.pass.target_count; t++) {
        const int32_t target = (int32_t)town.targets[t];
        int64_t requested = town.nodes[target].requested[PL_MEMORY] + pod->request[PL_MEMORY];
        int64_t used = town.nodes[target].projected[PL_MEMORY] + pod->used[PL_MEMORY];
        for (int32_t m = 0; m < town.pass.planned; m++) {
            if (town.moves[m].target == target) {
                requested += town.pods[town.moves[m].pod].request[PL_MEMORY];
                used += town.pods[town.moves[m].pod].used[PL_MEMORY];
            }
        }
        if (requested > 100 * GI)
            continue;
        if (!pod->needs_pool && (used <= LINE * GI || used <= requested))
            return target;
        answer = town.pass.asks_why ? PL_ROOM_ON_PAPER : PL_NO_ROOM;
    }
    return answer;
}

static void pass_after(int64_t ms)
{
    struct pl_mark_pass *pass = &town.pass;
    pass->now_ms += ms;
    town.dry_runs = 0;
    assert_same(pl_begin_marks(pass, town.nodes, town.pods, town.order), PL_OK);
    while (pl_next_trial(pass, town.nodes, town.pods, town.order, town.targets) > 0) {
        const int32_t answer = dry_run();
        town.dry_runs++;
        town.most_assumed = pass->planned > town.most_assumed ? pass->planned : town.most_assumed;
        town.moves[pass->planned].pod = pass->pod;
        town.moves[pass->planned].target = answer;
        assert_same(pl_answer_trial(pass, town.nodes, town.pods, answer, 1), PL_OK);
    }
    assert_same(pl_end_marks(pass, town.nodes), PL_OK);
}

/* An M for each node that is marked, and a dot for each other. */
static const char *marks_after(int64_t ms)
{
    static char text[MAX_NODES + 1];
    pass_after(ms);
    memset(text, 0, sizeof text);
    for (int32_t i = 0; i < town.pass.node_count; i++)
        text[i] = town.nodes[i].marked ? 'M' : '.';
    return text;
}

static int32_t count_marked(void)
{
    int32_t count = 0;
    for (int32_t i = 0; i < town.pass.node_count; i++)
        count += town.nodes[i].marked;
    return count;
}

TEST(true_requests_cost_no_dry_run_and_no_mark)
{
    clear();
    node_with(60, 50);
    node_with(60, 60)->history.needed = 1;
    assert_string_equal(marks_after(0), "..");
    assert_same(town.dry_runs, 0);
}

TEST(pods_that_fit_elsewhere_only_on_paper_keep_their_nodes)
{
    clear();
    node_with(1, 50);
    node_with(1, 36);
    assert_string_equal(marks_after(0), "MM");
    set_use(1, 35);
    assert_string_equal(marks_after(AFTER), "M.");
}

TEST(a_pod_within_its_request_is_kept_from_a_hot_node)
{
    clear();
    node_with(1, 80);
    node_with(20, 20);
    assert_string_equal(marks_after(0), "MM");

    /* The autoscaler can see for itself that this one fits nowhere. */
    clear();
    node_with(50, 80);
    node_with(60, 60);
    assert_string_equal(marks_after(0), "M.");
}

TEST(a_lone_node_is_kept_from_being_swapped_for_a_smaller_one)
{
    const struct {
        const char *label;
        int64_t request, used, estimate, cpu;
        int32_t memory_line, cpu_line, needs_pool, marked;
    } rows[] = {
        {"within the tolerance", 40, 42, 0, 0, 8500, 0, 0, 0},
        {"past it", 40, 43, 0, 0, 8500, 0, 0, 1},
        {"expected to pass it", 40, 1, 43, 0, 8500, 0, 0, 1},
        {"no line", 40, 80, 0, 0, 0, 0, 0, 0},
        {"CPU with no line", 40, 40, 0, 500, 8500, 0, 0, 0},
        {"CPU with a line", 40, 40, 0, 500, 8500, 8500, 0, 1},
        {"needs its pool", 40, 40, 0, 0, 0, 0, 1, 1},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        clear();
        struct pl_mark_node *node = node_with(rows[i].request, rows[i].used);
        node->ceiling_bp[PL_MEMORY] = rows[i].memory_line;
        node->ceiling_bp[PL_CPU] = rows[i].cpu_line;
        town.pods[0].estimate[PL_MEMORY] = rows[i].estimate * GI;
        town.pods[0].used[PL_CPU] = rows[i].cpu;
        town.pods[0].needs_pool = rows[i].needs_pool;
        pass_after(0);
        assert_row(rows[i].label, node->marked, rows[i].marked);
    }
}

TEST(the_same_room_is_not_offered_twice)
{
    clear();
    node_with(1, 50);
    node_with(1, 30);
    node_with(1, 56);
    node_with(1, 31);
    assert_string_equal(marks_after(0), "M.MM");
}

TEST(a_node_that_awaits_understated_pods_stays)
{
    clear();
    node_with(1, 30);
    node_with(10, 10);
    assert_string_equal(marks_after(0), ".M");
}

TEST(a_mark_outlasts_a_dip)
{
    clear();
    node_with(1, 50);
    node_with(1, 40);
    assert_string_equal(marks_after(0), "MM");
    set_use(1, 10);
    assert_string_equal(marks_after(AFTER - 1), "MM");
    assert_string_equal(marks_after(1), "M.");
    set_use(1, 40);
    assert_string_equal(marks_after(1), "MM");
}

TEST(a_node_that_must_go_loses_its_mark_at_once)
{
    clear();
    node_with(1, 50);
    node_with(1, 50);
    assert_string_equal(marks_after(0), "MM");
    town.nodes[0].facts = 0;
    assert_string_equal(marks_after(1), ".M");

    town.nodes[1].pod_count = 0;
    town.pass.pod_count = 1;
    assert_string_equal(marks_after(1), "..");
}

TEST(a_node_out_of_service_takes_no_pods)
{
    clear();
    node_with(1, 10)->facts = PL_MARK_REMOVABLE;
    node_with(1, 5);
    assert_string_equal(marks_after(0), ".M");
}

TEST(an_offer_stands_for_half_an_hour_and_then_goes_round)
{
    clear();
    node_with(1, 30);
    node_with(1, 31);
    node_with(1, 32);
    assert_string_equal(marks_after(0), ".MM");
    set_use(0, 33);
    assert_string_equal(marks_after(30 * MINUTE - 1), ".MM");
    pass_after(1);
    assert_string_equal(marks_after(AFTER), "MM.");
    pass_after(30 * MINUTE);
    assert_string_equal(marks_after(AFTER), "M.M");
}

TEST(an_empty_node_is_room_only_once_the_autoscaler_has_left_it_there)
{
    clear();
    node_with(1, 50);
    add_node();
    assert_string_equal(marks_after(0), "M.");
    assert_string_equal(marks_after(30 * MINUTE - 1), "M.");
    pass_after(1);
    assert_string_equal(marks_after(AFTER), "..");

    clear();
    node_with(1, 50);
    add_node()->facts &= ~PL_MARK_REMOVABLE;
    assert_string_equal(marks_after(0), "..");
}

TEST(a_large_cluster_is_offered_a_part_at_a_time)
{
    clear();
    for (int32_t n = 0; n < MAX_NODES; n++) {
        add_node();
        for (int32_t p = 0; p < 4; p++)
            add_pod(1, n < 10 ? 2 : 5);
    }
    for (int32_t round = 0; round < 2; round++) {
        pass_after(SECOND);
        assert_same(town.dry_runs, 768);
        assert_same(count_marked(), MAX_NODES - 768 / 4);
        for (int32_t n = 0; n < 10; n++)
            assert_false(town.nodes[n].marked);
    }
    assert_in_range(town.most_assumed, 28, 32 + 3);
}

TEST(every_node_of_a_large_cluster_has_its_turn)
{
    clear();
    for (int32_t n = 0; n < MAX_NODES - 1; n++)
        node_with(60, 60);
    node_with(1, 80);
    pass_after(SECOND);
    assert_same(town.dry_runs, 1024);
    assert_same(count_marked(), 1024);
    for (int32_t round = 0; round < 4; round++)
        pass_after(SECOND);
    assert_same(count_marked(), MAX_NODES);
}

/* The promise: if every unmarked node of understated pods goes, no node that stays passes its line.
 */
TEST(all_the_unmarked_nodes_can_go_together)
{
    int32_t offered = 0;
    for (int32_t seed = 0; seed < 200; seed++) {
        struct dice dice = {.seed = (uint64_t)seed};
        clear();
        for (int64_t n = roll64(&dice, 2, 100); n > 0; n--) {
            add_node();
            for (int64_t p = roll64(&dice, 1, 4); p > 0; p--)
                add_pod(0, roll64(&dice, 1, 21));
        }
        pass_after(0);
        int64_t load[MAX_NODES] = {0};
        for (int32_t n = 0; n < town.pass.node_count; n++) {
            const struct pl_mark_node *node = &town.nodes[n];
            offered += !node->marked;
            for (int32_t p = node->first_pod; p < node->first_pod + node->pod_count; p++)
                load[node->marked ? n : town.pods[p].target] += town.pods[p].used[PL_MEMORY];
        }
        for (int32_t n = 0; n < town.pass.node_count; n++)
            assert_in_range(load[n], 0, town.nodes[n].marked ? LINE * GI : 0);
    }
    assert_true(offered > 1000);
}

TEST(bad_calls)
{
    clear();
    struct pl_mark_pass *pass = &town.pass;
    assert_same(pl_begin_marks(pass, NULL, NULL, NULL), PL_OK);
    assert_same(pl_next_trial(pass, NULL, NULL, NULL, NULL), 0);
    node_with(1, 50);
    assert_same(pl_begin_marks(NULL, town.nodes, town.pods, town.order), PL_BAD_CALL);
    assert_same(pl_begin_marks(pass, town.nodes, NULL, town.order), PL_BAD_CALL);
    town.nodes[0].pod_count = 2;
    assert_same(pl_begin_marks(pass, town.nodes, town.pods, town.order), PL_BAD_CALL);
    town.nodes[0].pod_count = 1;
    assert_same(pl_begin_marks(pass, town.nodes, town.pods, town.order), PL_OK);
    assert_same(pl_answer_trial(pass, town.nodes, town.pods, 0, 1), PL_BAD_CALL);
    assert_same(pl_next_trial(pass, town.nodes, town.pods, town.order, NULL), PL_BAD_CALL);
    assert_same(pl_next_trial(pass, town.nodes, town.pods, town.order, town.targets), 1);
    assert_same(pl_answer_trial(pass, town.nodes, town.pods, 1, 1), PL_BAD_CALL);
    assert_same(pl_answer_trial(pass, town.nodes, town.pods, -3, 1), PL_BAD_CALL);
    assert_same(pl_end_marks(pass, NULL), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest marks[] = {
        cmocka_unit_test(true_requests_cost_no_dry_run_and_no_mark),
        cmocka_unit_test(pods_that_fit_elsewhere_only_on_paper_keep_their_nodes),
        cmocka_unit_test(a_pod_within_its_request_is_kept_from_a_hot_node),
        cmocka_unit_test(a_lone_node_is_kept_from_being_swapped_for_a_smaller_one),
        cmocka_unit_test(the_same_room_is_not_offered_twice),
        cmocka_unit_test(a_node_that_awaits_understated_pods_stays),
        cmocka_unit_test(a_mark_outlasts_a_dip),
        cmocka_unit_test(a_node_that_must_go_loses_its_mark_at_once),
        cmocka_unit_test(a_node_out_of_service_takes_no_pods),
        cmocka_unit_test(an_offer_stands_for_half_an_hour_and_then_goes_round),
        cmocka_unit_test(an_empty_node_is_room_only_once_the_autoscaler_has_left_it_there),
        cmocka_unit_test(a_large_cluster_is_offered_a_part_at_a_time),
        cmocka_unit_test(every_node_of_a_large_cluster_has_its_turn),
        cmocka_unit_test(all_the_unmarked_nodes_can_go_together),
        cmocka_unit_test(bad_calls),
    };
    return cmocka_run_group_tests(marks, NULL, NULL);
}
