#include "site.h"

#include "trials.h"

enum { LOGGED_PER_POD = 8 };

struct site *site_new(int32_t nodes, int32_t pods)
{
    struct site *site = allocate(1, sizeof *site);
    site->pass = (struct pl_move_pass){.node_count = nodes,
                                       .now_ms = NOW,
                                       .after_ms = AFTER,
                                       .max_at_once = 3,
                                       .max_trials = 1024};
    site->nodes = allocate(nodes, sizeof *site->nodes);
    site->outside = allocate(nodes, sizeof *site->outside);
    site->ranks = allocate(nodes, sizeof *site->ranks);
    site->fleet = fleet_new(nodes, 0);
    site->plan = allocate(pods, sizeof *site->plan);
    site->pods = allocate(pods, sizeof *site->pods);
    site->listed = allocate(pods, sizeof *site->listed);
    site->number_of_listed = allocate(pods, sizeof *site->number_of_listed);
    site->workloads = allocate(pods, sizeof *site->workloads);
    site->moving = allocate(pods, sizeof *site->moving);
    site->frozen = allocate(pods, sizeof *site->frozen);
    site->log_size = LOGGED_PER_POD * pods;
    site->log = allocate(site->log_size, sizeof *site->log);
    for (int32_t i = 0; i < nodes; i++)
        site->nodes[i] = (struct pl_move_node){.facts = PL_NODE_IN_SERVICE,
                                               .ceiling_bp = {8500, 0},
                                               .allocatable = {100 * GI, 100000}};
    return site;
}

void site_free(struct site *site)
{
    fleet_free(site->fleet);
    void *parts[] = {site->nodes,     site->outside, site->ranks,
                     site->plan,      site->pods,    site->listed,
                     site->moving,    site->frozen,  site->number_of_listed,
                     site->workloads, site->log,     site};
    for (int32_t i = 0; i < COUNT(parts); i++)
        free(parts[i]);
}

int32_t site_add(struct site *site, int32_t workload, int32_t node, int64_t memory)
{
    site->pods[site->pass.pod_count].facts =
        (struct pl_move_pod){.workload = workload, .node = node, .used = {memory}};
    if (site->pass.workload_count <= workload)
        site->pass.workload_count = workload + 1;
    return site->pass.pod_count++;
}

static void count_replicas(struct site *site)
{
    for (int32_t w = 0; w < site->pass.workload_count; w++) {
        site->workloads[w].counts = (struct pl_move_counts){0};
        site->workloads[w].ready = 0;
        site->workloads[w].disturbed_ms = 0;
        site->workloads[w].source = site->workloads[w].history.last_moved_ms > 0
                                        ? site->pods[site->moving[w]].source
                                        : PL_NONE;
    }
    for (int32_t i = 0; i < site->pass.pod_count; i++) {
        const struct site_pod *pod = &site->pods[i];
        if (pod->facts.workload == PL_NONE || pod->facts.facts & PL_POD_LEAVING)
            continue;
        struct pl_move_workload *w = &site->workloads[pod->facts.workload];
        const struct site_pod *moved = &site->pods[site->moving[pod->facts.workload]];
        w->counts.replicas++;
        w->counts.at_source += pod->facts.node == moved->source;
        w->counts.at_target += pod->facts.node == moved->target;
        if (pod->ready_ms <= site->pass.now_ms)
            w->ready++;
        else
            w->disturbed_ms = pod->ready_ms - site->startup_ms;
    }
}

static void add_to_node(struct pl_move_node *node, const struct pl_move_pod *pod)
{
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        node->used[r] += pod->used[r];
        node->projected[r] += pod->used[r];
        node->peak[r] +=
            r == PL_MEMORY && pod->highest > pod->used[r] ? pod->highest : pod->used[r];
        node->requested[r] += pod->request[r];
    }
}

void site_list(struct site *site)
{
    count_replicas(site);
    for (int32_t n = 0; n < site->pass.node_count; n++)
        site->nodes[n].pod_count = 0;
    for (int32_t i = 0; i < site->pass.pod_count; i++)
        site->nodes[site->pods[i].facts.node].pod_count++;
    for (int32_t n = 0, first = 0; n < site->pass.node_count; n++) {
        struct pl_move_node *node = &site->nodes[n];
        node->first_pod = first;
        first += node->pod_count;
        node->pod_count = 0;
        node->sampled_ms = site->figures_ms != 0 ? site->figures_ms : site->pass.now_ms;
        node->fresh_until_ms = node->sampled_ms + 10 * MINUTE;
        for (int32_t r = 0; r < PL_MEASURED; r++) {
            node->used[r] = node->projected[r] = node->peak[r] = site->outside[n][r];
            node->requested[r] = 0;
        }
    }
    for (int32_t i = 0; i < site->pass.pod_count; i++) {
        const struct pl_move_pod *pod = &site->pods[i].facts;
        struct pl_move_node *node = &site->nodes[pod->node];
        const int32_t at = node->first_pod + node->pod_count++;
        site->listed[at] = *pod;
        site->number_of_listed[at] = i;
        if (pod->workload != PL_NONE && pod->siblings == 0)
            site->listed[at].siblings = site->workloads[pod->workload].counts.replicas;
        add_to_node(node, pod);
    }
}

#define ARRAYS(site) &(site)->pass, (site)->nodes, (site)->listed, (site)->workloads

static void answer(struct site *site)
{
    struct pl_move move = site->pass.asked;
    move.target = trials_place(site);
    if (move.target != PL_NONE && site->pass.in_earnest &&
        site->frozen[site->listed[move.pod].workload])
        assert_same(pl_record_move(ARRAYS(site), move, PL_MOVE_OVER_BUDGET), PL_OK);
    const int32_t planned = pl_answer_move(ARRAYS(site), move);
    assert_in_range(planned, 0, move.target != PL_NONE);
    if (planned)
        trials_add(site, move);
}

void site_plan(struct site *site)
{
    assert_same(pl_begin_moves(ARRAYS(site)), PL_OK);
    trials_begin(site);
    for (int32_t cause = PL_CAUSE_HOT_NODE; cause <= PL_CAUSE_EMPTY_NODE; cause++) {
        for (int32_t asked = 1; asked;) {
            asked = pl_ask_move(ARRAYS(site), cause, site->ranks);
            assert_in_range(asked, 0, 1);
            trials_cut(site, site->pass.move_count);
            if (asked)
                answer(site);
        }
    }
}

static void evict(struct site *site, struct pl_move move)
{
    const int32_t number = site->number_of_listed[move.pod];
    struct site_pod *pod = &site->pods[number];
    pod->source = pod->facts.node;
    pod->target = move.target;
    site->moving[pod->facts.workload] = number;
    count_replicas(site);
    assert_same(pl_record_move(ARRAYS(site), move, PL_MOVE_STARTED), PL_OK);
    site->outside[pod->source][PL_MEMORY] += site->refills ? pod->facts.used[PL_MEMORY] : 0;
    pod->facts.node = site->bounces ? pod->source : move.target;
    pod->ready_ms = site->pass.now_ms + site->startup_ms;
    assert_true(site->log_count < site->log_size);
    site->log[site->log_count++] =
        (struct site_move){number, pod->source, move.target, move.cause, site->pass.now_ms};
}

int32_t site_pass(struct site *site)
{
    const int32_t before = site->log_count;
    site_list(site);
    site_plan(site);
    for (int32_t i = 0; i < site->planned; i++)
        if (pl_may_move(&site->pass, site->listed, site->workloads, site->plan[i]) == 1)
            evict(site, site->plan[i]);
    site->pass.new_leader = 0;
    site->pass.now_ms += MINUTE;
    return site->log_count - before;
}

int32_t site_run(struct site *site, int32_t passes)
{
    int32_t moves = 0;
    for (int32_t i = 0; i < passes; i++)
        moves += site_pass(site);
    return moves;
}

int64_t site_used(const struct site *site, int32_t node)
{
    int64_t used = site->outside[node][PL_MEMORY];
    for (int32_t i = 0; i < site->pass.pod_count; i++)
        used += site->pods[i].facts.node == node ? site->pods[i].facts.used[PL_MEMORY] : 0;
    return used;
}

int32_t site_nodes_in_use(const struct site *site)
{
    int32_t count = 0;
    for (int32_t n = 0; n < site->pass.node_count; n++) {
        bool used = false;
        for (int32_t i = 0; i < site->pass.pod_count; i++)
            used |= site->pods[i].facts.node == n && !(site->pods[i].facts.facts & PL_POD_OF_NODE);
        count += used;
    }
    return count;
}

int32_t site_blocker(const struct site *site, int32_t pod)
{
    for (int32_t i = 0; i < site->pass.blocked_count; i++)
        if (site->number_of_listed[site->pass.blocked[i].pod] == pod)
            return site->pass.blocked[i].blocker;
    return PL_BLOCKER_NONE;
}

void site_fail_over(struct site *site)
{
    for (int32_t n = 0; n < site->pass.node_count; n++)
        site->nodes[n].history = (struct pl_node_history){0};
    for (int32_t w = 0; w < site->pass.workload_count; w++)
        site->workloads[w].history = (struct pl_workload_history){0};
    for (const struct site_move *move = site->log; move < site->log + site->log_count; move++)
        if (site->pods[move->pod].source == move->source)
            assert_same(pl_resume_move(&site->nodes[move->source], move->cause, move->at_ms,
                                       site->pass.now_ms),
                        PL_OK);
    site->pass.new_leader = 1;
}
