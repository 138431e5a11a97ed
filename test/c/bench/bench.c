/*
 * Times the calls that run for every pod. A figure is the thread's CPU time in the fastest of many
 * batches, which a busy machine disturbs least. The pod and the rotation change from call to call.
 */
#include <stdio.h>
#include <time.h>

#include "support/dice.h"
#include "support/fleet.h"

enum { NODES = 5000, ZONES = 3, REPLICAS = 300, BATCHES = 300, CALLS = 8 };

static struct fleet *mixed_fleet(int32_t terms)
{
    struct dice dice = {.seed = 1};
    struct fleet *fleet = fleet_new(NODES, terms);
    for (int32_t i = 0; i < NODES; i++) {
        const int64_t cores = INT64_C(4) << roll(&dice, 0, 3);
        const int64_t size[PL_MEASURED] = {cores * 4 * GI - roll(&dice, 500, 900) * MI,
                                           cores * 1000 - 80};
        struct pl_node node = node_using(0, 0);
        for (int32_t r = 0; r < PL_MEASURED; r++) {
            node.capacity[r] = node.allocatable[r] = node.scored_allocatable[r] = size[r];
            node.requested[r] = node.scored_requested[r] = roll64(&dice, 0, size[r] * 7 / 10);
            node.usage.amount[r] = roll64(&dice, size[r] / 10, size[r] * 85 / 100);
        }
        fleet_put(fleet, i, node);
        fleet_column(fleet, PL_COLUMN_ZONE)[i] = roll(&dice, 1, ZONES);
        fleet_column(fleet, PL_COLUMN_POOL)[i] = !one_in(&dice, 4);
    }
    fleet->plan.demand.request[PL_MEMORY] = 256 * MI;
    fleet->plan.demand.request[PL_CPU] = 100;
    return fleet;
}

static struct fleet *preferring(int32_t percent_of_nodes)
{
    struct dice dice = {.seed = 2};
    struct fleet *fleet = mixed_fleet(1);
    fleet->plan.terms[0] = (struct pl_term){.kind = PL_NODE_AFFINITY, .weight = 100};
    for (int32_t i = 0; i < NODES; i++)
        fleet_term_column(fleet, 0, PL_TERM_COUNT)[i] = roll(&dice, 1, 100) <= percent_of_nodes;
    return fleet;
}

static struct fleet *with_every_rule(void)
{
    struct dice dice = {.seed = 3};
    struct fleet *fleet = mixed_fleet(3);
    fleet->rules = RULES("split", "on-demand=10,spot=90");
    fleet->plan.terms[0] = (struct pl_term){PL_SOFT_SPREAD, 0, ZONES + 1, 1, 0, 1};
    fleet->plan.terms[1] = (struct pl_term){PL_SOFT_SPREAD, 0, NODES + 1, 1, 0, 1};
    fleet->plan.terms[2] = (struct pl_term){PL_POD_ANTI_AFFINITY, 100, NODES + 1, 0, 0, 0};
    for (int32_t r = 0; r < REPLICAS; r++)
        fleet_add_replica(fleet, roll(&dice, 0, NODES - 1));
    for (int32_t t = 0; t < fleet->plan.term_count; t++) {
        for (int32_t i = 0; i < NODES; i++) {
            fleet_term_column(fleet, t, PL_TERM_DOMAIN)[i] =
                t == 0 ? fleet_column(fleet, PL_COLUMN_ZONE)[i] : i + 1;
            fleet_term_column(fleet, t, PL_TERM_ELIGIBLE)[i] = 1;
        }
        for (int32_t r = 0; r < REPLICAS; r++)
            fleet_term_column(fleet, t, PL_TERM_COUNT)[fleet->replicas[r]]++;
    }
    return fleet;
}

static int32_t admit(struct fleet *fleet, int32_t rotation)
{
    (void)rotation;
    return pl_admit(&fleet->settings, fleet->board, NODES, &fleet->plan.demand, fleet->verdicts);
}

static int32_t classify(struct fleet *fleet, int32_t rotation)
{
    (void)rotation;
    return pl_choose_pool(&fleet->rules, &fleet->plan.choice) |
           pl_classify(&fleet->settings, &fleet->rules, fleet->replicas, fleet->replica_count,
                       &fleet->plan, fleet->sheet, fleet->verdicts);
}

static int32_t rank(struct fleet *fleet, int32_t rotation)
{
    return fleet_rank(fleet, &(struct pl_search){.barred = UNFIT, .rotation = rotation});
}

static int32_t all_three(struct fleet *fleet, int32_t rotation)
{
    const int32_t admitted = admit(fleet, rotation);
    const int32_t classified = classify(fleet, rotation);
    return admitted | classified | rank(fleet, rotation);
}

static int32_t sort(struct fleet *fleet, int32_t rotation)
{
    return fleet_rank(fleet,
                      &(struct pl_search){.barred = UNFIT, .whole = 1, .rotation = rotation});
}

static int64_t thread_ns(void)
{
    struct timespec time;
    assert_same(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time), 0);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static double microseconds(struct fleet *fleet, int32_t (*call)(struct fleet *, int32_t))
{
    struct dice dice = {.seed = 4};
    int64_t fastest_ns = INT64_MAX;
    for (int32_t batch = 0; batch < BATCHES; batch++) {
        const int64_t start_ns = thread_ns();
        for (int32_t i = 0; i < CALLS; i++) {
            fleet->plan.demand.estimate[PL_MEMORY] = roll(&dice, 256, 1024) * MI;
            fleet->plan.demand.estimate[PL_CPU] = roll(&dice, 100, 500);
            assert_true(call(fleet, roll(&dice, 0, NODES - 1)) >= 0);
        }
        fastest_ns = bounded(thread_ns() - start_ns, 0, fastest_ns);
    }
    return (double)fastest_ns / 1000 / CALLS;
}

static void report(const char *pod, struct fleet *fleet)
{
    int32_t (*const calls[])(struct fleet *, int32_t) = {admit, classify, rank, all_three, sort};
    fleet_classify(fleet);
    const int32_t listed = sort(fleet, 0);
    int32_t best_class = 0;
    while (best_class < listed && fleet_column(fleet, PL_COLUMN_VALUE)[best_class] == 0)
        best_class++;
    printf("%-34s %10d", pod, best_class);
    for (int32_t i = 0; i < COUNT(calls); i++)
        printf(" %10.1f", microseconds(fleet, calls[i]));
    printf("\n");
    fleet_free(fleet);
}

int main(void)
{
    printf("Microseconds a pod, on %d nodes in %d zones, with a shortlist of 32\n", NODES, ZONES);
    printf("%-34s %10s %10s %10s %10s %10s %10s\n", "pod", "best class", "admit", "classify",
           "rank", "all three", "whole sort");
    report("prefers nearly every node", preferring(99));
    report("prefers a few nodes", preferring(2));
    report("split, two spreads, anti-affinity", with_every_rule());
    return 0;
}
