#include "plimsoll_capacity.h"
#include "support/dice.h"

static const uint8_t NONE_BARRED[4];

static struct pl_pod_load pod_of(int64_t request, int64_t peak)
{
    return (struct pl_pod_load){.pods = 1, .request = {request}, .peak = {peak}};
}

/* 100Gi, so that a Gi is a percent. */
static struct pl_node_load node_of(int64_t requested, int64_t peak)
{
    struct pl_node_load node = {
        .free_pods = 10, .ceiling_bp = {8500}, .allocatable = {100 * GI, 4000}};
    const struct pl_pod_load pod = pod_of(requested, peak);
    assert_same(pl_add_load(&node, &pod), PL_OK);
    return node;
}

static bool has_room(const struct pl_node_load *node, const struct pl_pod_load *pod)
{
    return pl_next_target(node, 1, pod, NONE_BARRED) == 0;
}

TEST(a_node_has_room_unless_the_pod_puts_it_at_risk)
{
    static const struct {
        const char *label;
        int64_t requested, peak;
        int32_t risk;
    } ROWS[] = {
        {"on the line", 0, 85 * GI, PL_NO_RISK},
        {"a byte over it", 0, 85 * GI + 1, PL_PEAK_OVER_LINE},
        {"over it, within its requests' tolerance", 90 * GI, 95 * GI, PL_NO_RISK},
        {"a byte past that", 90 * GI, 95 * GI + 1, PL_PEAK_OVER_LINE},
        {"full", 100 * GI, 100 * GI, PL_NO_RISK},
        {"over allocatable", 100 * GI, 100 * GI + 1, PL_PEAK_OVER_ALLOCATABLE},
        {"idle, but requested twice", 200 * GI, GI, PL_REQUESTS_DO_NOT_FIT},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        const struct pl_node_load empty = node_of(0, 0);
        const struct pl_node_load loaded = node_of(ROWS[i].requested, ROWS[i].peak);
        const struct pl_pod_load pod = pod_of(ROWS[i].requested, ROWS[i].peak);
        assert_row(ROWS[i].label, pl_node_risk(&loaded), ROWS[i].risk);
        assert_row(ROWS[i].label, has_room(&empty, &pod), ROWS[i].risk == PL_NO_RISK);
    }
}

TEST(cpu_and_the_count_of_pods_bound_a_node_too)
{
    struct pl_node_load node = node_of(0, 0);
    struct pl_pod_load pod = pod_of(0, 0);
    pod.peak[PL_CPU] = 4000;
    assert_true(has_room(&node, &pod));
    pod.peak[PL_CPU] = 4001;
    assert_false(has_room(&node, &pod));
    pod = pod_of(0, 0);
    pod.request[PL_CPU] = 4001;
    assert_false(has_room(&node, &pod));

    pod = pod_of(0, 0);
    for (int32_t i = 0; i < 9; i++) {
        assert_true(has_room(&node, &pod));
        assert_same(pl_add_load(&node, &pod), PL_OK);
    }
    assert_false(has_room(&node, &pod));
}

TEST(a_pod_goes_to_a_kept_node_and_then_to_the_fullest)
{
    struct pl_node_load nodes[] = {node_of(GI, GI), node_of(50 * GI, GI), node_of(GI, 60 * GI),
                                   node_of(GI, 85 * GI)};
    const struct pl_pod_load pod = pod_of(GI, GI);
    assert_same(pl_next_target(nodes, 4, &pod, NONE_BARRED), 2);
    assert_same(pl_next_target(nodes, 4, &pod, (const uint8_t[]){0, 0, 1, 0}), 1);
    nodes[0].fate = PL_FATE_KEPT;
    assert_same(pl_next_target(nodes, 4, &pod, NONE_BARRED), 0);
    nodes[0].closed = 1;
    nodes[1].fate = nodes[2].fate = PL_FATE_GIVEN_UP;
    assert_same(pl_next_target(nodes, 4, &pod, NONE_BARRED), 4);
}

TEST(closed_nodes_go_first_then_the_emptiest_and_never_the_last)
{
    struct pl_node_load nodes[] = {node_of(30 * GI, GI), node_of(GI, 20 * GI),
                                   node_of(80 * GI, 80 * GI), node_of(GI, 40 * GI)};
    nodes[2].closed = 1;
    static const int32_t ORDER[] = {2, 1, 0};
    for (int32_t i = 0; i < COUNT(ORDER); i++) {
        assert_same(pl_next_to_give_up(nodes, 4), ORDER[i]);
        nodes[ORDER[i]].fate = PL_FATE_GIVEN_UP;
    }
    assert_same(pl_next_to_give_up(nodes, 4), 4);
    nodes[1].fate = PL_FATE_KEPT;
    assert_same(pl_next_to_give_up(nodes, 4), 3);
}

TEST(a_pods_share_is_its_largest)
{
    const struct pl_node_load node = node_of(0, 0);
    struct pl_pod_load pod = pod_of(10 * GI, 20 * GI);
    assert_same(pl_pod_share(&node, &pod), 2000);
    pod.request[PL_CPU] = 1000;
    assert_same(pl_pod_share(&node, &pod), 2500);
}

TEST(memory_that_no_pod_shows_leaves_with_the_pods)
{
    const struct pl_node_load node = node_of(0, 0);
    assert_same(pl_unlisted_share(&node, 5 * GI, 2), 0);
    assert_same(pl_unlisted_share(&node, 5 * GI + 1, 2), 1);
    assert_same(pl_unlisted_share(&node, 25 * GI, 2), 10 * GI);
    assert_same(pl_unlisted_share(&node, INT64_MIN, 2), 0);
    assert_same(pl_unlisted_share(&node, 25 * GI, 0), 0);
}

static void a_pod_with_room_adds_no_risk(struct dice *dice)
{
    struct pl_node_load node = {.free_pods = figure(dice, 0, 3)};
    struct pl_pod_load pods[2] = {pod_of(0, 0), pod_of(0, 0)};
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        node.allocatable[r] = figure64(dice, 0, 64 * GI);
        node.ceiling_bp[r] = figure(dice, 0, 10000);
        for (int32_t i = 0; i < COUNT(pods); i++) {
            pods[i].request[r] = figure64(dice, 0, 16 * GI);
            pods[i].peak[r] = figure64(dice, 0, 16 * GI);
        }
    }
    assert_same(pl_add_load(&node, &pods[0]), PL_OK);
    assert_true(pl_pod_share(&node, &pods[1]) >= 0);
    if (!has_room(&node, &pods[1]))
        return;
    const struct pl_node_load before = node;
    assert_same(pl_add_load(&node, &pods[1]), PL_OK);
    assert_same(pl_node_risk(&node), PL_NO_RISK);
    assert_true(node.fullness_bp <= 10000 && node.free_pods >= 0);
    assert_same(pl_remove_load(&node, &pods[1]), PL_OK);
    assert_memory_equal(&node, &before, sizeof(node));
}

TEST(adding_a_pod_that_has_room_is_safe_and_can_be_undone)
{
    for_seeds(2000, false, a_pod_with_room_adds_no_risk);
    for_seeds(2000, true, a_pod_with_room_adds_no_risk);
}

TEST(misuse_is_refused)
{
    struct pl_node_load node = node_of(0, 0);
    struct pl_pod_load pod = pod_of(0, 0);
    assert_same(pl_add_load(NULL, &pod), PL_BAD_CALL);
    assert_same(pl_remove_load(&node, NULL), PL_BAD_CALL);
    assert_same(pl_pod_share(&node, NULL), PL_BAD_CALL);
    assert_same(pl_node_risk(NULL), PL_BAD_CALL);
    assert_same(pl_unlisted_share(NULL, GI, 1), 0);
    assert_same(pl_next_to_give_up(&node, -1), PL_BAD_CALL);
    assert_same(pl_next_to_give_up(NULL, 0), 0);
    assert_same(pl_next_target(&node, 1, &pod, NULL), PL_BAD_CALL);
    assert_same(pl_next_target(NULL, 0, &pod, NULL), 0);
    pod.pods = 2;
    assert_same(pl_add_load(&node, &pod), PL_BAD_CALL);
    assert_same(pl_next_to_give_up(NULL, 1), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_has_room_unless_the_pod_puts_it_at_risk),
        cmocka_unit_test(cpu_and_the_count_of_pods_bound_a_node_too),
        cmocka_unit_test(a_pod_goes_to_a_kept_node_and_then_to_the_fullest),
        cmocka_unit_test(closed_nodes_go_first_then_the_emptiest_and_never_the_last),
        cmocka_unit_test(a_pods_share_is_its_largest),
        cmocka_unit_test(memory_that_no_pod_shows_leaves_with_the_pods),
        cmocka_unit_test(adding_a_pod_that_has_room_is_safe_and_can_be_undone),
        cmocka_unit_test(misuse_is_refused),
    };
    return cmocka_run_group_tests_name("packing", tests, NULL, NULL);
}
