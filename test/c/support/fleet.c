#include "fleet.h"

#include <bsd/string.h>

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

struct pl_pod pod_using(int64_t memory, int64_t age_ms)
{
    return (struct pl_pod){
        .usage = {{memory, 0}, NOW},
        .node_capacity = {100 * GI, 100000},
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
    fleet->plan.term_count = terms;
    fleet->plan.created_ms = fleet->plan.demand.now_ms = NOW;
    fleet->board = allocate(slots * PL_BOARD_COLUMNS, sizeof *fleet->board);
    fleet->sheet =
        allocate(slots * (PL_SHEET_COLUMNS + terms * PL_TERM_COLUMNS), sizeof *fleet->sheet);
    fleet->verdicts = allocate(slots, sizeof *fleet->verdicts);
    fleet->replicas = allocate(4 * slots, sizeof *fleet->replicas);
    fleet->present = allocate(slots, sizeof *fleet->present);
    fleet->nodes = allocate(slots, sizeof *fleet->nodes);
    fleet->figures = allocate(slots, sizeof *fleet->figures);
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    free(fleet->board);
    free(fleet->sheet);
    free(fleet->verdicts);
    free(fleet->replicas);
    free(fleet->present);
    free(fleet->nodes);
    free(fleet->figures);
    free(fleet);
}

void fleet_put(struct fleet *fleet, int32_t slot, struct pl_node node)
{
    const struct pl_place at = {slot, fleet->slots};
    fleet->present[slot] = true;
    fleet->nodes[slot] = node;
    assert_same(
        pl_project(&fleet->settings, &node, NULL, 0, fleet->board, at, &fleet->figures[slot]),
        PL_OK);
}

int32_t *fleet_column(const struct fleet *fleet, int32_t column)
{
    return fleet->sheet + (ptrdiff_t)column * fleet->slots;
}

int32_t *fleet_term_column(const struct fleet *fleet, int32_t term, enum pl_term_column part)
{
    return fleet_column(fleet, PL_SHEET_COLUMNS + term * PL_TERM_COLUMNS + (int32_t)part);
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

void fleet_classify(struct fleet *fleet)
{
    struct pl_plan *plan = &fleet->plan;
    assert_same(
        pl_admit(&fleet->settings, fleet->board, fleet->slots, &plan->demand, fleet->verdicts),
        PL_OK);
    assert_same(pl_choose_pool(&fleet->rules, &plan->choice), PL_OK);
    assert_same(pl_classify(&fleet->settings, &fleet->rules, fleet->replicas, fleet->replica_count,
                            plan, fleet->sheet, fleet->verdicts),
                PL_OK);
}

int32_t fleet_rank(struct fleet *fleet, struct pl_search *search)
{
    return pl_rank(&fleet->settings, fleet->board, &fleet->plan, fleet->verdicts, fleet->sheet,
                   search);
}
