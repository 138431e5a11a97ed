#include "scene.h"

void put(struct scene *s, int32_t slot, struct pl_node_info node, int32_t tenants)
{
    const struct pl_cluster cluster = SIZED_STRUCT(pl_cluster, .now_ms = NOW);
    const struct pl_pod_info tenant = POD(AGED(HOUR), USING(0));
    struct pl_node_figures figures = {.size = sizeof figures};
    assert_same(pl_project_node(&s->fleet->settings, &cluster, &node, &tenant,
                                &HISTORY(.most_used = 0), tenants, s->fleet->board,
                                (struct pl_place){slot, s->fleet->slots}, &figures),
                PL_OK);
}

struct scene scene_of(const int64_t *used_gi, int32_t slots)
{
    struct scene s = {.fleet = fleet_of_equals(slots), .outcomes = allocate(slots, 1)};
    free(s.fleet->board);
    s.fleet->board = allocate(slots * PL_TABLE_COLUMNS, sizeof *s.fleet->board);
    for (int32_t i = 0; i < slots; i++)
        put(&s, i, node_info(used_gi[i] * GI), 1);
    s.placement = SIZED_STRUCT(pl_placement, .flags = PL_REQUESTS_FILTERED, .nominated = -1,
                               .pod = SIZED_STRUCT(pl_pending_pod, .info = POD(.request = {GI}),
                                                   .history = HISTORY(.most_used = 0)));
    return s;
}

void end(struct scene *s)
{
    free(s->outcomes);
    fleet_free(s->fleet);
}

static void answer(struct scene *s, int32_t request)
{
    const int32_t *order = fleet_column(s->fleet, PL_COLUMN_ORDER);
    s->prepared += request == PL_PREPARE;
    for (int32_t n = 0; request != PL_PREPARE && n < s->placement.batch_count; n++) {
        const int32_t at = s->placement.batch_from + n;
        const int32_t slot = order[at];
        if (request == PL_TRY_EMPTIED) {
            fleet_column(s->fleet, PL_COLUMN_VALUE)[at] = s->emptied[slot] - '0';
        } else if (s->outcomes[slot] == PL_UNTRIED) {
            const int32_t says = s->filters != NULL ? s->filters[slot] : '.';
            s->outcomes[slot] = says == 'x'   ? PL_INFEASIBLE
                                : says == '!' ? PL_FILTER_FAILED
                                              : PL_FEASIBLE;
            s->tried++;
        }
    }
}

void run(struct scene *s)
{
    struct fleet *f = s->fleet;
    int32_t request = PL_DONE;
    memset(s->outcomes, 0, (size_t)f->slots);
    s->placement.progress = (struct pl_progress){0};
    s->prepared = s->tried = 0;
    assert_same(pl_choose_pool(&f->rules, &f->plan.choice), PL_OK);
    while ((request = pl_schedule(&f->settings, &f->rules, f->board, f->replicas, f->replica_count,
                                  &s->placement, &f->plan, f->sheet, f->verdicts, s->outcomes,
                                  s->ballot, s->ballot_cells)) > PL_DONE)
        answer(s, request);
    assert_same(request, PL_DONE);
}

bool in_vote(const struct scene *s, int32_t slot)
{
    bool listed = s->placement.shortlist_count == 0;
    for (int32_t n = 0; n < s->placement.shortlist_count; n++)
        listed = listed || s->placement.shortlist[n] == slot;
    const bool refused = s->fleet->verdicts[slot] & s->placement.refusing;
    assert_true(s->placement.refuses_any || !refused);
    return listed && !refused && (s->filters == NULL || s->filters[slot] == '.');
}

const char *vote(struct scene *s, char *digits)
{
    run(s);
    for (int32_t i = 0; i < s->fleet->slots; i++)
        digits[i] = in_vote(s, i) ? '1' : '0';
    return digits;
}

int32_t score(struct scene *s, int32_t slot)
{
    struct fleet *f = s->fleet;
    fleet_column(f, PL_COLUMN_ORDER)[0] = slot;
    assert_same(pl_score_nodes(&f->settings, f->board, &s->placement, &f->plan, f->sheet, 1),
                PL_OK);
    return fleet_column(f, PL_COLUMN_VALUE)[0];
}
