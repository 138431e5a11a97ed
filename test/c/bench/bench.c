/*
 * Times pl_schedule, which runs for every pod, by the thread's CPU time. The pod's size and the
 * attempt change from call to call. The cases take turns, so that a busy spell falls on all of them
 * alike.
 */
#include <time.h>

#include "place/rank.h"
#include "support/dice.h"
#include "support/fleet.h"

enum { NODES = 5000, ZONES = 3, REPLICAS = 300, MAX_TERMS = 3, ROUNDS = 500, CALLS = 4 };

enum nodes { MIXED, IDENTICAL, PACKED, UNMEASURED };

/* Four sizes, each from a tenth to 85% used, or all alike so that every score is a tie. */
static struct fleet *fleet_of(enum nodes nodes)
{
    struct dice dice = {.seed = 1};
    struct fleet *fleet = fleet_new(NODES, MAX_TERMS);
    fleet->plan.term_count = 0;
    fleet->settings.strategy = nodes == PACKED ? PL_PACK : PL_SPREAD;
    prepare(&fleet->settings);
    for (int32_t i = 0; i < NODES; i++) {
        const int64_t cores = INT64_C(4) << roll(&dice, 0, 3);
        const int64_t size[PL_MEASURED] = {cores * 4 * GI - roll(&dice, 500, 900) * MI,
                                           cores * 1000 - 80};
        struct pl_node node = node_using(30 * GI, 30000);
        for (int32_t r = 0; nodes != IDENTICAL && r < PL_MEASURED; r++) {
            node.capacity[r] = node.allocatable[r] = node.scored_allocatable[r] = size[r];
            node.requested[r] = node.scored_requested[r] = roll64(&dice, 0, size[r] * 7 / 10);
            node.usage.amount[r] = roll64(&dice, size[r] / 10, size[r] * 85 / 100);
        }
        node.usage.at_ms = nodes == UNMEASURED ? 0 : NOW;
        fleet_put(fleet, i, node);
        fleet_column(fleet, PL_COLUMN_ZONE)[i] = roll(&dice, 1, ZONES);
        fleet_column(fleet, PL_COLUMN_POOL)[i] = !one_in(&dice, 4);
    }
    for (int32_t r = 0; r < REPLICAS; r++)
        fleet_add_replica(fleet, roll(&dice, 0, NODES - 1));
    fleet->placement.pod.info.request[PL_MEMORY] = 256 * MI;
    fleet->placement.pod.info.request[PL_CPU] = 100;
    return fleet;
}

static struct fleet *prefer(int32_t percent_of_nodes, struct fleet *fleet)
{
    struct dice dice = {.seed = 2};
    const int32_t t = fleet->plan.term_count++;
    fleet->plan.terms[t] = (struct pl_term){.kind = PL_NODE_AFFINITY, .weight = 100};
    for (int32_t i = 0; i < NODES; i++)
        fleet_term_column(fleet, t, PL_TERM_COUNT)[i] = roll(&dice, 1, 100) <= percent_of_nodes;
    return fleet;
}

static struct fleet *split(struct fleet *fleet)
{
    fleet->rules = RULES("split", "on-demand=25,spot=75");
    return fleet;
}

/* Adds a term about the pod's own replicas, with a domain for each zone or each node. */
static struct fleet *among(enum pl_term_kind kind, int32_t domains, struct fleet *fleet)
{
    const int32_t t = fleet->plan.term_count++;
    fleet->plan.terms[t] = (struct pl_term){.kind = (int32_t)kind,
                                            .weight = 100,
                                            .domains = domains + 1,
                                            .max_skew = 1,
                                            .matches_self = 1};
    for (int32_t i = 0; i < NODES; i++) {
        fleet_term_column(fleet, t, PL_TERM_DOMAIN)[i] =
            domains == ZONES ? fleet_column(fleet, PL_COLUMN_ZONE)[i] : i + 1;
        fleet_term_column(fleet, t, PL_TERM_ELIGIBLE)[i] = 1;
    }
    for (int32_t r = 0; r < REPLICAS; r++)
        fleet_term_column(fleet, t, PL_TERM_COUNT)[fleet->replicas[r]]++;
    return fleet;
}

/* The first call, which gives every node its verdict and its class. */
static void weigh(struct fleet *fleet)
{
    fleet_classify(fleet);
}

/* Every call, where the filters answer for free. They refuse the head of the best class if told. */
static void place_with(struct fleet *fleet, bool refuse_head)
{
    const struct pl_placement *placement = &fleet->placement;
    int32_t request = fleet_begin(fleet);
    for (; request > PL_DONE; request = fleet_step(fleet)) {
        const bool refuse = refuse_head && placement->progress.extent != EXTENT_WHOLE;
        const int32_t *batch = fleet_column(fleet, PL_COLUMN_ORDER) + placement->batch_from;
        for (int32_t n = 0; request == PL_TRY && n < placement->batch_count; n++)
            if (fleet->outcomes[batch[n]] == PL_UNTRIED)
                fleet->outcomes[batch[n]] = refuse ? PL_INFEASIBLE : PL_FEASIBLE;
    }
    assert_same(request, PL_DONE);
    assert_true(placement->shortlist_count > 0);
}

static void place(struct fleet *fleet)
{
    place_with(fleet, false);
}

static void place_after_sort(struct fleet *fleet)
{
    place_with(fleet, true);
}

typedef void step(struct fleet *fleet);

static step *const STEPS[] = {weigh, place, place_after_sort};

struct row {
    const char *pod;
    struct fleet *fleet;
};

struct timings {
    int64_t ns[COUNT(STEPS)][ROUNDS];
};

static int64_t thread_ns(void)
{
    struct timespec time;
    assert_same(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time), 0);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* The first call only warms the cache. */
static int64_t time_step(struct dice *dice, struct fleet *fleet, step *call)
{
    int64_t start_ns = 0;
    for (int32_t i = 0; i <= CALLS; i++) {
        if (i == 1)
            start_ns = thread_ns();
        const int64_t memory = roll(dice, 256, 1024) * MI;
        fleet_expect(fleet, memory, roll(dice, 100, 500));
        fleet->placement.attempt++;
        call(fleet);
    }
    return (thread_ns() - start_ns) / CALLS;
}

static void report(struct row row, struct timings *timings)
{
    int32_t tried[NODES];
    const int32_t listed = fleet_try_all(row.fleet, NULL, tried).count;
    int32_t best_class = 0;
    while (best_class < listed && fleet_column(row.fleet, PL_COLUMN_VALUE)[best_class] == 0)
        best_class++;
    printf("%-30s %10d", row.pod, best_class);
    for (int32_t s = 0; s < COUNT(STEPS); s++) {
        qsort(timings->ns[s], ROUNDS, sizeof(int64_t), ascending);
        const int64_t quick_ns = timings->ns[s][ROUNDS / 50];
        const int64_t median_ns = timings->ns[s][ROUNDS / 2];
        printf(" %6.1f %5.1f", (double)quick_ns / 1000, (double)median_ns / 1000);
    }
    printf("\n");
}

int main(void)
{
    struct fleet *spread =
        among(PL_SOFT_SPREAD, NODES, among(PL_SOFT_SPREAD, ZONES, fleet_of(MIXED)));
    const struct row rows[] = {
        {"prefer a few nodes", prefer(2, fleet_of(MIXED))},
        {"prefer every node", prefer(100, fleet_of(MIXED))},
        {"  of identical nodes", prefer(100, fleet_of(IDENTICAL))},
        {"  with Pack", prefer(100, fleet_of(PACKED))},
        {"  with no metrics", prefer(100, fleet_of(UNMEASURED))},
        {"split", split(fleet_of(MIXED))},
        {"avoid its replicas", among(PL_POD_ANTI_AFFINITY, NODES, fleet_of(MIXED))},
        {"spread over zones", among(PL_SOFT_SPREAD, ZONES, fleet_of(MIXED))},
        {"spread over nodes", among(PL_SOFT_SPREAD, NODES, fleet_of(MIXED))},
        {"split, avoid and both spreads", split(among(PL_POD_ANTI_AFFINITY, NODES, spread))},
    };
    struct timings *timings = allocate(COUNT(rows), sizeof *timings);
    struct dice dice = {.seed = 4};
    for (int32_t round = 0; round < ROUNDS; round++)
        for (int32_t r = 0; r < COUNT(rows); r++)
            for (int32_t s = 0; s < COUNT(STEPS); s++)
                timings[r].ns[s][round] = time_step(&dice, rows[r].fleet, STEPS[s]);

    printf("Microseconds a pod, 2nd percentile and median. %d nodes, %d zones, %d replicas.\n",
           NODES, ZONES, REPLICAS);
    printf("%-30s %10s %12s %12s %12s\n", "pod", "best class", "weigh", "place", "whole sort");
    for (int32_t r = 0; r < COUNT(rows); r++) {
        report(rows[r], &timings[r]);
        fleet_free(rows[r].fleet);
    }
    free(timings);
    return 0;
}
