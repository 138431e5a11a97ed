#include "fleet.h"

#include <bsd/string.h>

#include "place/rank.h"

void prepare(struct pl_settings *settings)
{
    int32_t index = 0;
    assert_same(pl_prepare(settings, &index), PL_SETTING_NONE);
}

struct pl_settings default_settings(void)
{
    struct pl_settings settings = {
        .interval_ms = 15 * SECOND,
        .max_age_ms = 3 * MINUTE,
        .warm_up_ms = 2 * MINUTE,
        .max_hold_ms = 5 * MINUTE,
        .ceiling_bp = {[PL_MEMORY] = 8500},
        .shortlist = 32,
        .strategy = PL_SPREAD,
        .scored_count = 2,
        .scored = {{PL_MEMORY, 2}, {PL_CPU, 1}},
    };
    prepare(&settings);
    return settings;
}

struct parsed parse_pairs(bool on_node, const char *const *pairs)
{
    char text[3 * PL_MAX_TEXT] = "";
    struct parsed parsed = {0};
    int32_t end = 0;
    for (; *pairs != NULL; pairs += 2) {
        const int32_t name_at = end;
        const int32_t value_at = (int32_t)strlcat(text, pairs[0], sizeof text);
        end = (int32_t)strlcat(text, pairs[1], sizeof text);
        parsed.notes[parsed.count++] =
            (struct pl_note){name_at, value_at - name_at, value_at, end - value_at, 0, 0};
    }
    assert_same(pl_parse(text, end, parsed.notes, parsed.count, on_node, &parsed.rules), PL_OK);
    return parsed;
}

struct pl_rules rules_of(const char *const *pairs)
{
    const struct parsed parsed = parse_pairs(false, pairs);
    for (int32_t i = 0; i < parsed.count; i++, pairs += 2)
        assert_row(pairs[1], parsed.notes[i].status, PL_OK);
    return parsed.rules;
}

int32_t pool_named(const struct pl_rules *rules, const char *name)
{
    return pl_pool_of(rules, name, (int32_t)strlen(name));
}

struct pl_node node_using(int64_t memory, int64_t millicores)
{
    return (struct pl_node){
        .capacity = {100 * GI, 100000},
        .allocatable = {100 * GI, 100000},
        .scored_allocatable = {100 * GI, 100000},
        .usage = {{memory, millicores}, NOW},
        .created_ms = NOW - 24 * HOUR,
        .free_pods = 110,
    };
}

struct pl_pod_info pod_using(int64_t memory, int64_t age_ms)
{
    return (struct pl_pod_info){
        .usage = {{memory, 0}, NOW},
        .admitted_ms = NOW - age_ms,
        .first_start_ms = NOW - age_ms,
        .last_start_ms = NOW - age_ms,
    };
}

struct fleet *fleet_new(int32_t slots, int32_t terms)
{
    struct fleet *fleet = allocate(1, sizeof *fleet);
    fleet->slots = fleet->plan.slots = slots;
    fleet->settings = default_settings();
    fleet->placement = (struct pl_placement){.flags = PL_REQUESTS_FILTERED, .nominated = -1};
    fleet->plan.term_count = terms;
    fleet->plan.created_ms = fleet->plan.demand.now_ms = NOW;
    fleet->table = allocate(slots * PL_TABLE_COLUMNS, sizeof *fleet->table);
    fleet->columns =
        allocate(slots * (PL_POD_COLUMNS + terms * PL_TERM_COLUMNS), sizeof *fleet->columns);
    fleet->verdicts = allocate(slots, sizeof *fleet->verdicts);
    fleet->outcomes = allocate(slots, sizeof *fleet->outcomes);
    fleet->replicas = allocate(4 * slots, sizeof *fleet->replicas);
    fleet->present = allocate(slots, sizeof *fleet->present);
    fleet->nodes = allocate(slots, sizeof *fleet->nodes);
    fleet->figures = allocate(slots, sizeof *fleet->figures);
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    free(fleet->table);
    free(fleet->columns);
    free(fleet->verdicts);
    free(fleet->outcomes);
    free(fleet->replicas);
    free(fleet->present);
    free(fleet->nodes);
    free(fleet->figures);
    free(fleet);
}

static void project(struct fleet *fleet, int32_t slot, const struct pl_node_info *node)
{
    const struct pl_cluster cluster = {.now_ms = NOW};
    const struct pl_pod_info idle = pod_using(0, HOUR);
    struct pl_node_figures figures;
    assert_same(pl_project_node(&fleet->settings, &cluster, node, &idle,
                                &(struct pl_pod_history){0}, 1, fleet->table,
                                (struct pl_place){slot, fleet->slots}, &figures),
                PL_OK);
    fleet->present[slot] = node != NULL;
    fleet->figures[slot] = figures.figures;
}

void fleet_put(struct fleet *fleet, int32_t slot, struct pl_node node)
{
    fleet->nodes[slot] = node;
    project(fleet, slot, &(struct pl_node_info){.node = node});
}

void fleet_remove(struct fleet *fleet, int32_t slot)
{
    project(fleet, slot, NULL);
}

int32_t *fleet_column(const struct fleet *fleet, int32_t column)
{
    return fleet->columns + (ptrdiff_t)column * fleet->slots;
}

int32_t *fleet_term_column(const struct fleet *fleet, int32_t term, enum pl_term_column part)
{
    return fleet_column(fleet, PL_POD_COLUMNS + term * PL_TERM_COLUMNS + (int32_t)part);
}

struct fleet *fleet_of_equals(int32_t slots)
{
    struct fleet *fleet = fleet_new(slots, 4);
    fleet->plan.term_count = 0;
    for (int32_t i = 0; i < slots; i++)
        fleet_put(fleet, i, node_using(0, 0));
    return fleet;
}

void fleet_write(int32_t *column, const char *digits)
{
    while (digits != NULL && *digits != '\0')
        *column++ = *digits++ - '0';
}

struct pl_term *fleet_add_term(struct fleet *fleet, struct pl_term term, const char *counts,
                               const char *domains)
{
    const int32_t t = fleet->plan.term_count++;
    term.domains = fleet->slots + 1;
    fleet->plan.terms[t] = term;
    fleet_write(fleet_term_column(fleet, t, PL_TERM_COUNT), counts);
    fleet_write(fleet_term_column(fleet, t, PL_TERM_DOMAIN), domains);
    for (int32_t i = 0; i < fleet->slots; i++)
        fleet_term_column(fleet, t, PL_TERM_ELIGIBLE)[i] = 1;
    return &fleet->plan.terms[t];
}

void fleet_prefer(struct fleet *fleet, int32_t weight, const char *matches)
{
    fleet_add_term(fleet, (struct pl_term){.kind = PL_NODE_AFFINITY, .weight = weight}, matches,
                   NULL);
}

void fleet_add_replica(struct fleet *fleet, int32_t slot)
{
    const int32_t pool = fleet_column(fleet, PL_COLUMN_POOL)[slot];
    fleet->replicas[fleet->replica_count++] = slot;
    fleet->plan.choice.placed[pool < 0 || pool > PL_NO_POOL ? PL_NO_POOL : pool]++;
}

void fleet_expect(struct fleet *fleet, int64_t memory, int64_t millicores)
{
    fleet->placement.pod.history.like = (struct pl_like_usage){.warm = {memory, millicores}};
}

void fleet_make_overdue(struct fleet *fleet)
{
    fleet->placement.pod.held_since_ms = NOW - HOUR;
    fleet->overdue = true;
}

void fleet_ignore_warmth(struct fleet *fleet)
{
    fleet->settings.strategy = PL_SHAPE;
}

int32_t fleet_step(struct fleet *f)
{
    const struct pl_workload workload = {&f->rules, f->replicas, f->replica_count};
    const struct pl_attempt attempt = {&f->placement, &f->plan, f->columns,   f->verdicts,
                                       f->outcomes,   f->votes, f->vote_cells};
    return pl_schedule(&f->settings, f->table, workload, attempt);
}

int32_t fleet_begin(struct fleet *fleet)
{
    memset(fleet->outcomes, PL_UNTRIED, (size_t)fleet->slots);
    fleet->placement.progress = (struct pl_progress){.overdue = fleet->overdue};
    assert_same(pl_choose_pool(&fleet->rules, &fleet->plan.choice), PL_OK);
    return fleet_step(fleet);
}

void fleet_classify(struct fleet *fleet)
{
    assert_in_range(fleet_begin(fleet), PL_DONE, PL_PREPARE);
}

struct search fleet_try_all(struct fleet *fleet, const bool *ruled_out, int32_t *tried)
{
    struct pl_placement *placement = &fleet->placement;
    const int32_t flags = placement->flags;
    placement->flags |= PL_ONE_NODE; /* so that it searches once, even for a pod with no rules */
    assert_same(fleet_begin(fleet), PL_PREPARE);
    for (int32_t i = 0; ruled_out != NULL && i < fleet->slots; i++)
        fleet->outcomes[i] = ruled_out[i] ? PL_INFEASIBLE : PL_UNTRIED;
    struct search search = {0};
    int32_t request = fleet_step(fleet);
    for (; request == PL_TRY; request = fleet_step(fleet)) {
        if (placement->progress.extent == EXTENT_HEAD) {
            search.head = placement->progress.listed;
            search.trimmed = placement->progress.trimmed;
        }
        const int32_t *batch = fleet_column(fleet, PL_COLUMN_ORDER) + placement->batch_from;
        for (int32_t n = 0; n < placement->batch_count; n++) {
            if (fleet->outcomes[batch[n]] == PL_UNTRIED)
                tried[search.count++] = batch[n];
            fleet->outcomes[batch[n]] = PL_INFEASIBLE;
        }
    }
    assert_same(request, PL_DONE);
    assert_same(placement->best, -1);
    placement->flags = flags;
    return search;
}

struct sized size_pod(const struct pl_settings *settings, struct pl_pending_pod pod)
{
    struct fleet *fleet = fleet_new(1, 1);
    struct pl_node node = node_using(0, 0);
    node.usage.at_ms = 0; /* so that the line does not refuse it */
    fleet->settings = *settings;
    fleet_put(fleet, 0, node);
    fleet->plan.terms[0].kind = PL_HARD_SPREAD; /* a pod with no rule would not be tried at all */
    fleet->placement = (struct pl_placement){.nominated = -1, .pod = pod};
    int32_t request = fleet_begin(fleet);
    for (; request > PL_DONE; request = fleet_step(fleet))
        if (request == PL_TRY)
            fleet->outcomes[0] = fleet->placement.on_trial ? PL_FEASIBLE : PL_NO_HEADROOM;
    assert_same(request, PL_DONE);
    const struct pl_size *sizes = fleet->placement.sizes;
    const struct sized sized = {{sizes[PL_MEMORY].estimate, sizes[PL_CPU].estimate},
                                fleet->plan.demand.overdue};
    fleet_free(fleet);
    return sized;
}
