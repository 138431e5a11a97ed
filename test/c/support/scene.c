#include "scene.h"

void put(struct scene *s, int32_t slot, struct pl_node_info node, int32_t tenants)
{
    const struct pl_cluster cluster = {.now_ms = NOW};
    const struct pl_pod_info tenant = POD(AGED(HOUR), USING(0));
    struct pl_node_figures figures = {0};
    assert_same(pl_project_node(&s->fleet->settings, &cluster, &node, &tenant,
                                &HISTORY(.most_used = 0), tenants, s->fleet->table,
                                (struct pl_place){slot, s->fleet->slots}, &figures),
                PL_OK);
}

struct scene scene_of(const int64_t *used_gi, int32_t slots)
{
    struct scene s = {.fleet = fleet_of_equals(slots)};
    for (int32_t i = 0; i < slots; i++)
        put(&s, i, node_info(used_gi[i] * GI), 1);
    s.fleet->placement.pod.info.request[PL_MEMORY] = GI;
    return s;
}

void end(struct scene *s)
{
    fleet_free(s->fleet);
}

static void answer(struct scene *s, int32_t request)
{
    const int32_t *order = fleet_column(s->fleet, PL_COLUMN_ORDER);
    s->prepared += request == PL_PREPARE;
    for (int32_t n = 0; request != PL_PREPARE && n < s->fleet->placement.batch_count; n++) {
        const int32_t at = s->fleet->placement.batch_from + n;
        const int32_t slot = order[at];
        if (request == PL_TRY_EMPTIED) {
            fleet_column(s->fleet, PL_COLUMN_VALUE)[at] = s->emptied[slot] - '0';
        } else if (s->fleet->outcomes[slot] == PL_UNTRIED) {
            const int32_t says = s->filters != NULL ? s->filters[slot] : '.';
            s->fleet->outcomes[slot] = says == 'x'   ? PL_INFEASIBLE
                                       : says == '!' ? PL_FILTER_FAILED
                                                     : PL_FEASIBLE;
            s->tried++;
        }
    }
}

void run(struct scene *s)
{
    s->prepared = s->tried = 0;
    int32_t request = fleet_begin(s->fleet);
    for (; request > PL_DONE; request = fleet_step(s->fleet))
        answer(s, request);
    assert_same(request, PL_DONE);
}

bool in_vote(const struct scene *s, int32_t slot)
{
    bool listed = s->fleet->placement.shortlist_count == 0;
    for (int32_t n = 0; n < s->fleet->placement.shortlist_count; n++)
        listed = listed || s->fleet->placement.shortlist[n] == slot;
    const bool refused = s->fleet->verdicts[slot] & s->fleet->placement.refusing;
    assert_true(s->fleet->placement.refuses_any || !refused);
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
    assert_same(
        pl_score_nodes(&f->settings, f->table, &s->fleet->placement, &f->plan, f->columns, 1),
        PL_OK);
    return fleet_column(f, PL_COLUMN_VALUE)[0];
}
