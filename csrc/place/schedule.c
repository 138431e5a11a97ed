/*
 * The algorithm that places a pod.
 *
 * 1. Weigh every node: the line, the pod's rules, keeping its workload apart, GPUs under Pack, and
 *    warmth. A pod that none of these touches is left to the scheduler, unless a shortlist can
 *    stand in for its sample of nodes.
 * 2. If some node is warm, find the coolest feasible one, which says who takes part in the vote.
 * 3. Cut the shortlist from the best class that has a feasible node.
 * 4. With none: give up a wait that can do no good, and start again.
 * 5. Still with none: if the pod is overdue, start again under the last line, and then on trial.
 * 6. Still with none: the pod may preempt, unless it would fit somewhere but for an estimate or
 *    its own wait.
 *
 * The trial of a move is steps 1 to 3, on the nodes that trial.c leaves it.
 */
#include "headroom.h"
#include "order_apart.h"
#include "search.h"
#include "trial.h"
#include "usage/estimate.h"
#include "usage/figures.h"
#include "warmth.h"

enum stage { BEGIN, PREPARED, COOLEST, SHORTLIST, SURVEY, WITHOUT_VICTIMS, FINISHED };

enum { GO_ON = -1 }; /* in place of a request: the next stage needs nothing from the caller */

static bool any_verdict(const struct attempt *a, int32_t bits)
{
    const int32_t slots = a->plan->slots;
    const uint8_t *verdicts = a->verdicts;
    uint8_t all = 0;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        all |= verdicts[i];
    return all & bits;
}

static void size_pod(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    struct pl_size *memory = &placement->sizes[PL_MEMORY];
    a->plan->demand.held_since_ms = placement->progress.overdue ? placement->pod.held_since_ms : 0;
    pli_size_pending(a->settings, &placement->pod, &a->plan->demand, placement->sizes);
    placement->on_trial = placement->on_trial &&
                          pli_size_for_trial(&placement->pod, &a->plan->demand, placement->sizes);
    int64_t largest_node = 0;
    for (int32_t i = 0; memory->scored > memory->peak && i < a->table.slots; i++) {
        largest_node = most(largest_node, cell(&a->table, TABLE_ALLOCATABLE + PL_MEMORY, i));
        if (scored_size(memory, largest_node) == memory->scored)
            break;
    }
    memory->scored = scored_size(memory, largest_node);
}

static enum basis basis_on(const struct pl_placement *placement, int32_t slot, enum basis usual)
{
    const bool preempted = slot == placement->nominated && !(placement->flags & PL_REPLACEMENT);
    return preempted ? AS_NOMINATED : usual;
}

/*
 * On a small cluster the scheduler scores every node, and a shortlist would only take a say from
 * the other scores. On a large one it scores a sample, and the best of all the nodes are a better
 * one.
 */
static bool replaces_sample(const struct attempt *a)
{
    enum { ALWAYS_ALL_SCORED = 100 };
    if (!(a->placement->flags & PL_SCORES_KNOWN) || (a->placement->pod.traits & PL_TIED_TO_NODE) ||
        !is_strict(a->settings, a->workload.rules))
        return false;
    const int32_t slots = a->plan->slots;
    const uint8_t *verdicts = a->verdicts;
    int32_t nodes = 0;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        nodes += !(verdicts[i] & PL_EMPTY);
    return nodes > ALWAYS_ALL_SCORED;
}

/* A whole node's GPUs are what the largest pods need, and what an autoscaler can give back. */
static void order_by_gpus(const struct attempt *a)
{
    int32_t *free_gpus = pod_column(a->plan, a->columns, PL_COLUMN_FREE_GPUS);
    for (int32_t i = 0; i < a->plan->slots; i++)
        free_gpus[i] = pli_emptied(&a->table, i) ? INT32_MAX : free_gpus[i];
    add_criterion(a->plan, PL_RULE_GPUS, 0, PL_COLUMN_FREE_GPUS);
}

static void weigh(const struct attempt *a, enum basis basis)
{
    struct pl_placement *placement = a->placement;
    struct pl_progress *progress = &placement->progress;
    struct pl_plan *plan = a->plan;
    size_pod(a);
    struct newcomer pod = {&plan->demand, placement->sizes, basis};
    pli_admit(a->settings, &a->table, &pod, a->verdicts);
    /* Pods were preempted to make room on this node. To refuse it now would waste their eviction.
     */
    if (placement->nominated >= 0 && placement->nominated < plan->slots) {
        pod.basis = basis_on(placement, placement->nominated, basis);
        a->verdicts[placement->nominated] &= PL_EMPTY | PL_FULL;
        a->verdicts[placement->nominated] |=
            pli_line_verdict(a->settings, &a->table, placement->nominated, &pod);
    }
    pli_classify(a->settings, &a->workload, plan, a->columns, a->verdicts);
    /* A pod may leave its soft rules to the scores. These two steps would then outrank those rules.
     */
    const bool strict = is_strict(a->settings, a->workload.rules);
    if (strict)
        pli_order_by_apart(a->settings, &a->table, a->verdicts, placement->sizes[PL_MEMORY].unknown,
                           plan, a->columns);
    if (placement->flags & PL_TRIAL)
        add_criterion(plan, PL_RULE_RANK, 0, PL_COLUMN_RANK);
    if (strict && (placement->flags & PL_PACKS_GPUS))
        order_by_gpus(a);
    placement->refusing = PL_CURABLE | PL_AT_SPLIT_MAX | PL_NOT_FIRST_CHOICE;
    if (progress->gave_up_wait) {
        plan->wait_until_ms = 0;
        placement->refusing &= ~PL_NOT_FIRST_CHOICE;
    }
    progress->narrows = plan->criterion_count > 0 || plan->wait_until_ms > 0 ||
                        plan->demand.overdue || replaces_sample(a);
    progress->warmth_unsettled =
        basis == BY_ESTIMATE && !plan->demand.overdue &&
        pli_order_by_warmth(a->settings, &a->table, placement->sizes, strict, plan, a->columns);
}

/* Keeps the filters' refusals. The line's were for another size or line, so are tried again. */
static void apply_outcomes(const struct attempt *a)
{
    const int32_t slots = a->plan->slots;
    uint8_t *restrict outcomes = a->outcomes;
    uint8_t *restrict verdicts = a->verdicts;
    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        verdicts[i] |= outcomes[i] == PL_INFEASIBLE ? PL_RULED_OUT : 0;
        outcomes[i] = outcomes[i] == PL_NO_HEADROOM ? PL_UNTRIED : outcomes[i];
    }
}

static void settle_warmth(const struct attempt *a)
{
    if (a->placement->progress.warmth_unsettled)
        pli_settle_warmth(a->plan, a->placement->best, a->columns);
    a->placement->progress.warmth_unsettled = false;
}

static bool is_overdue(const struct attempt *a)
{
    return pli_past_max_hold(a->settings, a->placement->pod.held_since_ms, a->plan->demand.now_ms);
}

/* Where the nodes cannot be narrowed to a list, those that are passed over are refused. */
static void mark_passed_over(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    const int32_t slots = a->plan->slots;
    uint8_t *restrict verdicts = a->verdicts;
    const bool by_list = placement->shortlist_count > 0 && (placement->flags & PL_CANNOT_NARROW);
    const uint8_t mark = by_list ? PL_RULED_OUT : 0;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        verdicts[i] = (uint8_t)((verdicts[i] & ~PL_RULED_OUT) | mark);
    for (int32_t n = 0; n < placement->shortlist_count; n++)
        verdicts[placement->shortlist[n]] &= (uint8_t)~PL_RULED_OUT;
    /* A pod with no rules keeps every cool node, so that the other scores keep their full say. */
    if (placement->best >= 0 && placement->shortlist_count == 0 && a->plan->criterion_count > 0) {
        const int32_t *warm = pod_column(a->plan, a->columns, COLUMN_WARMTH);
        for (int32_t i = 0; i < slots; i++) /* vectorised */
            verdicts[i] |= warm[i] ? PL_RULED_OUT : 0;
    }
    if (placement->nominated >= 0 && placement->nominated < slots)
        verdicts[placement->nominated] &= (uint8_t)~PL_RULED_OUT;
    placement->refusing |= PL_RULED_OUT;
}

static int32_t finish(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    settle_warmth(a);
    if (placement->progress.stage != BEGIN)
        mark_passed_over(a);
    placement->refuses_any = any_verdict(a, placement->refusing);
    placement->progress.stage = FINISHED;
    return PL_DONE;
}

/* Nothing is narrowed, so the scheduler's own filters say why the pod fits nowhere. */
static int32_t finish_without_node(const struct attempt *a)
{
    a->placement->best = -1;
    a->placement->shortlist_count = 0;
    return finish(a);
}

static int32_t begin(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    const struct pl_progress *progress = &placement->progress;
    placement->best = -1;
    placement->shortlist_count = placement->on_trial = 0;
    placement->spares_victims = (placement->flags & PL_REPLACEMENT) != 0;
    weigh(a, BY_ESTIMATE);
    if (!progress->narrows && !progress->warmth_unsettled && !any_verdict(a, PL_CURABLE) &&
        !(placement->flags & PL_ONE_NODE))
        return finish(a);
    placement->progress.stage = PREPARED;
    return PL_PREPARE;
}

/*
 * The nodes of a class tie on the sum of the preferences. Where some of that sum is for pods, they
 * need not tie on the part for nodes, which is what NodeAffinity scores.
 */
static bool may_differ_in_node_affinity(const struct pl_plan *plan)
{
    bool for_nodes = false;
    bool for_pods = false;
    for (int32_t t = 0; t < plan->term_count; t++) {
        const int32_t kind = plan->terms[t].kind;
        for_nodes |= kind == PL_NODE_AFFINITY;
        for_pods |= kind == PL_POD_AFFINITY || kind == PL_POD_ANTI_AFFINITY;
    }
    return (for_nodes && for_pods) || plan->term_count == PL_MAX_TERMS; /* it may have more */
}

/* If they tie, the node of the highest merit is sure to win, and one node is shortlist enough. */
static bool other_scores_tie(const struct attempt *a)
{
    return a->votes != NULL && !a->votes->images_differ && replaces_sample(a) &&
           !may_differ_in_node_affinity(a->plan);
}

static int32_t cut_shortlist(const struct attempt *a)
{
    const bool one = (a->placement->flags & PL_ONE_NODE) || !a->placement->progress.narrows;
    const int32_t limit = one ? 1 : a->settings->shortlist;
    const bool alone =
        limit == 1 || (!(a->placement->flags & PL_ALWAYS_VOTE) && other_scores_tie(a));
    pli_begin_search(a, a->placement->refusing, limit, alone ? EXTENT_FIRST : EXTENT_HEAD);
    a->placement->progress.stage = SHORTLIST;
    return GO_ON;
}

static int32_t start_search(const struct attempt *a)
{
    apply_outcomes(a);
    if (a->placement->flags & PL_TRIAL)
        pli_narrow_trial(a);
    if (!a->placement->progress.warmth_unsettled)
        return cut_shortlist(a);
    /* Any node of the best class is as cool as the next. */
    pli_begin_search(a, a->placement->refusing, 1, EXTENT_ANY);
    a->placement->progress.stage = COOLEST;
    return GO_ON;
}

static int32_t no_node_found(const struct attempt *a)
{
    struct pl_progress *progress = &a->placement->progress;
    if (a->placement->flags & PL_ONE_NODE)
        return finish_without_node(a);
    if (a->plan->wait_until_ms > 0 && !progress->surveyed) {
        pli_begin_survey(a);
        progress->stage = SURVEY;
        return GO_ON;
    }
    if (!progress->overdue && is_overdue(a)) {
        progress->overdue = true;
        weigh(a, BY_ESTIMATE);
        return start_search(a);
    }
    if (progress->overdue && !progress->trial_tried) {
        progress->trial_tried = a->placement->on_trial = true;
        weigh(a, BY_ESTIMATE);
        if (a->placement->on_trial)
            return start_search(a);
    }
    a->placement->on_trial = false;
    progress->stage = WITHOUT_VICTIMS;
    weigh(a, BY_EVIDENCE);
    apply_outcomes(a);
    pli_begin_search(a, PL_CURABLE | PL_AT_SPLIT_MAX, 1, EXTENT_HEAD);
    return GO_ON;
}

static int32_t survey_ended(const struct attempt *a)
{
    struct pl_progress *progress = &a->placement->progress;
    progress->surveyed = true;
    if (pl_worth_waiting(progress->survey))
        return no_node_found(a);
    progress->gave_up_wait = true;
    weigh(a, BY_ESTIMATE);
    return start_search(a);
}

static int32_t search_ended(const struct attempt *a, bool failed)
{
    struct pl_placement *placement = a->placement;
    const bool found = placement->shortlist_count > 0;
    if (placement->progress.stage == WITHOUT_VICTIMS) {
        placement->spares_victims |= found || failed;
        weigh(a, BY_ESTIMATE);
        return finish_without_node(a);
    }
    if (failed)
        return finish_without_node(a);
    if (!found)
        return no_node_found(a);
    placement->best = placement->shortlist[0];
    if (placement->flags & PL_TRIAL)
        placement->trial.serves = (int32_t)pli_cause_served(a, placement->best);
    const bool wants_list = placement->progress.narrows || (placement->flags & PL_ONE_NODE);
    if (!wants_list)
        placement->shortlist_count = 0;
    if (placement->progress.stage == SHORTLIST || !wants_list)
        return finish(a);
    settle_warmth(a);
    return cut_shortlist(a);
}

static int32_t step(const struct attempt *a)
{
    switch (a->placement->progress.stage) {
    case BEGIN:
        return begin(a);
    case PREPARED:
        return a->placement->rejected ? finish_without_node(a) : start_search(a);
    case SURVEY:
        return pli_survey(a) == SEARCH_ASKS ? PL_TRY_EMPTIED : survey_ended(a);
    case COOLEST:
    case SHORTLIST:
    case WITHOUT_VICTIMS: {
        const enum search_state state = pli_search(a);
        return state == SEARCH_ASKS ? PL_TRY : search_ended(a, state == SEARCH_FAILED);
    }
    default:
        return PL_DONE;
    }
}

static bool valid_attempt(const struct pl_attempt *attempt)
{
    if (attempt->placement == NULL || !valid_plan(attempt->plan) || attempt->columns == NULL ||
        attempt->verdicts == NULL || attempt->outcomes == NULL)
        return false;
    const struct pl_placement *placement = attempt->placement;
    if ((placement->flags & PL_TRIAL) &&
        (!(placement->flags & PL_ONE_NODE) || placement->trial.source < 0 ||
         placement->trial.source >= attempt->plan->slots))
        return false;
    return attempt->votes == NULL || (valid_votes(attempt->votes, attempt->vote_cells) &&
                                      attempt->votes->slots == attempt->plan->slots);
}

int32_t pl_schedule(const struct pl_settings *settings, const int64_t *table,
                    struct pl_workload workload, struct pl_attempt attempt)
{
    if (settings == NULL || table == NULL || !valid_attempt(&attempt))
        return PL_BAD_CALL;
    struct pl_placement *placement = attempt.placement;
    const struct attempt a = {
        .settings = settings,
        .workload = {workload.rules, workload.replicas, workload.replica_count,
                     placement->bounds_preference, placement->set_size, placement->ordinal},
        .table = {table, attempt.plan->slots},
        .placement = placement,
        .plan = attempt.plan,
        .columns = attempt.columns,
        .verdicts = attempt.verdicts,
        .outcomes = attempt.outcomes,
        .votes = attempt.votes,
        .vote_cells = attempt.vote_cells,
    };
    if (!valid_workload(&a.workload))
        return PL_BAD_CALL;
    int32_t request = GO_ON;
    while (request == GO_ON)
        request = step(&a);
    return request;
}

int32_t pl_is_strict(const struct pl_settings *settings, const struct pl_rules *rules)
{
    return settings != NULL && rules != NULL ? is_strict(settings, rules) : PL_BAD_CALL;
}

int32_t pl_score_nodes(const struct pl_settings *settings, const int64_t *table,
                       const struct pl_placement *placement, const struct pl_plan *plan,
                       int32_t *columns, int32_t count)
{
    if (settings == NULL || table == NULL || placement == NULL || !valid_plan(plan))
        return PL_BAD_CALL;
    const struct scoring scoring = scoring_of(settings, table, placement, plan);
    return pli_score(&scoring, columns, count);
}

int32_t pl_admit_changed(const struct pl_settings *settings, const int64_t *row,
                         const struct pl_placement *placement, const struct pl_plan *plan,
                         int32_t slot, uint8_t verdict)
{
    if (settings == NULL || row == NULL || placement == NULL || plan == NULL)
        return PL_BAD_CALL;
    const struct table node = {row, 1};
    const bool preempting = cell(&node, TABLE_HAS_VICTIMS, 0);
    if (preempting && placement->spares_victims)
        return verdict | PL_OVER_MEMORY; /* so preemption finds nothing to gain */
    const bool on_evidence = preempting || placement->progress.stage == WITHOUT_VICTIMS;
    const struct newcomer pod = {
        &plan->demand, placement->sizes,
        basis_on(placement, slot, on_evidence ? BY_EVIDENCE : BY_ESTIMATE)};
    return (verdict & ~PL_CURABLE) | (pli_line_verdict(settings, &node, 0, &pod) & PL_CURABLE);
}
