#include "trials.h"

enum { MOST_ON_A_NODE = 2 * PL_MAX_TENANTS + 2 };

static struct pl_pod_info replacement_of(const struct pl_move_pod *pod)
{
    return (struct pl_pod_info){.request = {pod->request[PL_MEMORY], pod->request[PL_CPU]},
                                .inherited = pod->size};
}

static void project(struct site *site, int32_t n)
{
    static struct pl_pod_info pods[MOST_ON_A_NODE];
    static struct pl_pod_history histories[MOST_ON_A_NODE];
    const struct pl_move_node *from = &site->nodes[n];
    struct pl_node_info info = {
        .node = {.usage = {{from->used[PL_MEMORY], from->used[PL_CPU]}, from->sampled_ms},
                 .memory_ceiling_bp =
                     from->ceiling_bp[PL_MEMORY] > 0 ? from->ceiling_bp[PL_MEMORY] : PL_LINE_OFF}};
    int32_t count = 0;
    for (; count < from->pod_count; count++) {
        const struct pl_move_pod *pod = &site->listed[from->first_pod + count];
        pods[count] = replacement_of(pod);
        pods[count].inherited = (struct pl_inherited){0};
        pods[count].usage = (struct pl_usage){{pod->used[0], pod->used[1]}, from->sampled_ms};
        pods[count].admitted_ms = pods[count].first_start_ms = pods[count].last_start_ms = 1;
        histories[count] = (struct pl_pod_history){.most_used = pod->highest};
    }
    for (const struct pl_move *move = site->plan; move < site->plan + site->planned; move++) {
        if (move->target != n)
            continue;
        assert_true(count < MOST_ON_A_NODE);
        pods[count] = replacement_of(&site->listed[move->pod]);
        pods[count].flags = PL_POD_PLANNED;
        histories[count++] = (struct pl_pod_history){0};
    }
    struct pl_node *node = &info.node;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        for (int32_t i = 0; i < count; i++)
            node->requested[r] += pods[i].request[r];
        node->allocatable[r] = node->scored_allocatable[r] = from->allocatable[r];
        node->capacity[r] = from->allocatable[r];
        node->scored_requested[r] = node->requested[r];
    }
    node->free_pods = 110 - count;
    struct fleet *fleet = site->fleet;
    assert_same(pl_project_node(&fleet->settings, &(struct pl_cluster){.now_ms = site->pass.now_ms},
                                &info, pods, histories, count, fleet->table,
                                (struct pl_place){n, fleet->slots}, &(struct pl_node_figures){0}),
                PL_OK);
}

void trials_begin(struct site *site)
{
    site->planned = 0;
    site->projected = false;
}

void trials_add(struct site *site, struct pl_move move)
{
    site->plan[site->planned++] = move;
    project(site, move.target);
}

void trials_cut(struct site *site, int32_t count)
{
    while (site->planned > count)
        project(site, site->plan[--site->planned].target);
}

static void project_all(struct site *site)
{
    struct pl_settings *settings = &site->fleet->settings;
    settings->strategy = site->pass.pack ? PL_PACK : PL_SPREAD;
    settings->max_age_ms = 10 * MINUTE;
    settings->ceiling_bp[PL_CPU] = (int32_t)bounded(site->nodes[0].ceiling_bp[PL_CPU], 0, 10000);
    prepare(settings);
    for (int32_t n = 0; n < site->pass.node_count; n++)
        project(site, n);
    site->projected = true;
}

static void gather_replicas(const struct site *site, int32_t moving)
{
    struct fleet *fleet = site->fleet;
    const int32_t workload = site->listed[moving].workload;
    for (int32_t n = 0; n < fleet->slots; n++)
        fleet_column(fleet, PL_COLUMN_ZONE_LABEL)[n] = site->nodes[n].zone;
    fleet->plan.gathering = (struct pl_gathering){0};
    for (int32_t i = workload != PL_NONE ? site->workloads[workload].first_replica : PL_NONE;
         i != PL_NONE; i = site->listed[i].next_replica) {
        const struct pl_move_pod *pod = &site->listed[i];
        const int32_t slot = pod->target != PL_NONE ? pod->target : pod->node;
        assert_same(pl_gather(&fleet->plan, fleet->columns, &slot, i != moving), PL_OK);
    }
}

int32_t trials_place(struct site *site)
{
    struct fleet *fleet = site->fleet;
    const struct pl_move asked = site->pass.asked;
    const struct pl_move_pod *pod = &site->listed[asked.pod];
    if (!site->projected)
        project_all(site);
    fleet->placement = (struct pl_placement){
        .flags = PL_REQUESTS_FILTERED | PL_ONE_NODE | PL_TRIAL,
        .nominated = -1,
        .pod = {.info = replacement_of(pod),
                .history.like.warm = {pod->size.use[PL_MEMORY], pod->size.use[PL_CPU]}},
        .trial = {.cause = asked.cause, .source = pod->node}};
    fleet->plan.demand.now_ms = site->pass.now_ms;
    memcpy(fleet_column(fleet, PL_COLUMN_RANK), site->ranks,
           (size_t)fleet->slots * sizeof(int32_t));
    gather_replicas(site, asked.pod);
    int32_t request = fleet_begin(fleet);
    for (; request > PL_DONE; request = fleet_step(fleet)) {
        const int32_t *batch = fleet_column(fleet, PL_COLUMN_ORDER) + fleet->placement.batch_from;
        for (int32_t i = 0; request == PL_TRY && i < fleet->placement.batch_count; i++) {
            const bool feasible = site->filter == NULL ||
                                  site->filter(site, site->number_of_listed[asked.pod], batch[i]);
            fleet->outcomes[batch[i]] = feasible ? PL_FEASIBLE : PL_INFEASIBLE;
        }
    }
    assert_same(request, PL_DONE);
    return fleet->placement.best;
}
