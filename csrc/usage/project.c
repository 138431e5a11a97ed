/* What a node will use once its pods have grown, and its cells of the table. */
#include "count.h"

#include "common/amount.h"
#include "common/line.h"
#include "figures.h"
#include "node_warmth.h"
#include "percent.h"

enum {
    LAST_LINE_BP = 9500, /* the line for an overdue pod */
    EMPTY_BP = 2500,
    MOST_EVICTION_THRESHOLD_BP = 1000, /* of capacity: the largest that is in common use */
    NEW_NODE_MS = 15 * 60 * 1000       /* a node that has no figure by then may never have one */
};

/* Huge pages are outside allocatable memory, but outside the working set too. */
static int64_t reservation(const struct projection *p, int32_t r)
{
    const struct pl_node *node = &p->node->node;
    const int64_t huge_pages = r == PL_MEMORY ? amount(p->node->huge_pages) : 0;
    return amount(amount(node->capacity[r]) - amount(node->allocatable[r]) - huge_pages);
}

static int64_t working_set(const struct projection *p, int32_t r)
{
    return p->node_at_ms > 0 ? amount(p->node->node.usage.amount[r]) : 0;
}

static int64_t outside_pods(const struct projection *p)
{
    const struct sums *sums = &p->sums[PL_MEMORY];
    return amount(working_set(p, PL_MEMORY) - sums->measured - sums->departed);
}

/*
 * What the pods hold that only the node's figure shows: all that the system's usual use does not
 * explain. Until that is known, the least that any node has outside its pods stands in for it,
 * unless even that is more than the system has reserved.
 */
static int64_t hidden_memory(const struct projection *p)
{
    const int64_t system = amount(p->cluster->system_memory);
    const bool plausible = p->cluster->system_known || system <= reservation(p, PL_MEMORY);
    const int64_t explained = least(plausible ? system : 0, reservation(p, PL_MEMORY));
    const int64_t unexplained = amount(outside_pods(p) - explained - p->starting);
    return least(unexplained, p->may_hide);
}

/* What the node's figure has beyond the pods that are known to be in it. */
static int64_t unaccounted(const struct projection *p)
{
    const struct sums *sums = &p->sums[PL_MEMORY];
    return amount(working_set(p, PL_MEMORY) - (sums->counted - sums->to_come) - sums->departed);
}

static bool has_baseline(const struct projection *p)
{
    const int64_t at_ms = p->node->baseline.at_ms;
    return at_ms >= p->node->node.created_ms && at_ms > 0 &&
           pli_fresh(p->settings, at_ms, p->node_at_ms);
}

/*
 * How much of the unlisted pods the node's figure has: its rise since the baseline, up to what they
 * count for. They would otherwise count twice, there and as still to come, and the node could hold
 * or preempt pods that it has room for.
 */
static int64_t already_come(const struct projection *p)
{
    if (!has_baseline(p) || p->lacks_old_pod)
        return 0;
    return least(amount(unaccounted(p) - amount(p->node->baseline.memory)), p->unlisted);
}

/* The baseline of this very figure may hold a pod that was not yet known to be on the node. */
static int64_t earlier_baseline(const struct projection *p)
{
    const struct pl_baseline *last = &p->node->baseline;
    if (!has_baseline(p))
        return 0;
    return amount(last->at_ms < p->node_at_ms ? last->memory : last->before);
}

/* A growing pod's figure may be later than its node's, and would make the baseline too low. */
static struct pl_baseline next_baseline(const struct projection *p)
{
    if (p->node_at_ms == 0 || p->unlisted > 0 || p->lacks_old_pod)
        return p->node->baseline;
    const int64_t floor = p->unsettled && has_baseline(p) ? amount(p->node->baseline.memory) : 0;
    return (struct pl_baseline){most(unaccounted(p), floor), p->node_at_ms, earlier_baseline(p)};
}

/* What the node's own figure comes to, with the pods that are to come and less those that left. */
static int64_t projected_by_node(const struct projection *p, int32_t r)
{
    const int64_t to_come = p->sums[r].to_come - (r == PL_MEMORY ? already_come(p) : 0);
    return working_set(p, r) - reservation(p, r) + to_come - p->sums[r].departed;
}

/* The kubelet evicts on either of two signals, its pods' use and its own, so the larger counts. */
static void project(const struct projection *p, int32_t r, struct pl_figures *figures)
{
    const int64_t hidden = r == PL_MEMORY ? hidden_memory(p) : 0;
    figures->used[r] =
        most(plus(p->sums[r].measured, hidden), working_set(p, r) - reservation(p, r));
    figures->projected[r] = amount(most(p->sums[r].counted + hidden, projected_by_node(p, r)));
    /* Times are in whole seconds, so the figure may be from just before that pod, and lack it. */
    if (r == PL_MEMORY && p->started_as_measured) {
        const int64_t outside = earlier_baseline(p) - reservation(p, r);
        figures->projected[r] = most(figures->projected[r], plus(outside, p->sums[r].counted));
    }
}

static int32_t ceiling_of(const struct projection *p, int32_t r)
{
    const int32_t own = r == PL_MEMORY ? p->node->node.memory_ceiling_bp : 0;
    return clamp32(own != 0 ? own : p->settings->ceiling_bp[r], 0, WHOLE_BP);
}

/*
 * The line holds for maxAge from this time. A new node borrows the time of the others' figures, or
 * every held pod would land on it before it has one of its own.
 */
static int64_t sampled_at(const struct projection *p)
{
    if (p->node_at_ms > 0)
        return p->node_at_ms;
    const int64_t created_ms = amount(p->node->node.created_ms);
    const int64_t others_ms = amount(p->cluster->sampled_ms);
    return most(others_ms - created_ms < NEW_NODE_MS ? others_ms : 0,
                p->settings->guard_new_nodes ? created_ms : 0);
}

/*
 * The kubelet's hard eviction threshold is somewhere inside the reservation, and no object says
 * where. The usual line leaves room for it. The last line must do so by itself.
 */
static int64_t to_last_line(const struct projection *p, int32_t r, int64_t projected)
{
    const struct pl_node *node = &p->node->node;
    const int64_t allocatable = amount(node->allocatable[r]);
    const int64_t to_line = share_of(allocatable, LAST_LINE_BP) - projected;
    if (r != PL_MEMORY)
        return to_line;
    const int64_t threshold =
        least(reservation(p, r), share_of(amount(node->capacity[r]), MOST_EVICTION_THRESHOLD_BP));
    return least(to_line, allocatable - threshold - projected_by_node(p, r));
}

static void write_line(const struct projection *p, const struct pl_figures *figures, int32_t r,
                       int64_t row[TABLE_END])
{
    const struct pl_node *node = &p->node->node;
    const int64_t allocatable = amount(node->allocatable[r]);
    const int64_t requested = amount(node->requested[r]);
    const int64_t projected = figures->projected[r];
    const bool has_line =
        figures->ceiling_bp[r] > 0 && allocatable > 0 && figures->fresh_until_ms > 0;
    const int64_t to_line = share_of(allocatable, figures->ceiling_bp[r]) - projected;
    row[TABLE_TO_LINE + r] = has_line ? to_line : BOUNDLESS;
    row[TABLE_TO_LAST_LINE + r] =
        has_line ? most(to_line, to_last_line(p, r, projected)) : BOUNDLESS;
    row[TABLE_TO_FULL + r] = allocatable - projected;
    /*
     * Preemption first takes all the victims away, and gives up if the pod does not fit then. So
     * what a victim requests and does not use must still count among the node's requests.
     */
    row[TABLE_SLACK + r] =
        within_requests(requested + p->sums[r].unused_by_victims, allocatable) - projected;
    row[TABLE_ROOM + r] =
        node->free_pods > 0 ? ROOM_FOR_A_POD + amount(allocatable - requested) : ROOM_NO_MORE_PODS;
    row[TABLE_ALLOCATABLE + r] = allocatable;
    row[TABLE_GUESSED + r] = p->sums[r].guessed;
}

/* Other nodes have figures, and this one has none. */
static bool is_unmeasured(const struct projection *p)
{
    return p->node_at_ms == 0 && p->cluster->measured_nodes > 0;
}

/*
 * The loads that steer a pod. A node with no figure would look idle and draw every pod, so it
 * counts as no cooler than the median node was, with what it has been given since.
 */
static struct loads loads_of(const struct projection *p, const struct pl_figures *figures)
{
    struct loads loads = {.known = figures->fresh_until_ms > 0 || is_unmeasured(p),
                          .unmeasured = is_unmeasured(p)};
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const struct sums *sums = &p->sums[r];
        const int32_t median_bp = (int32_t)least(amount(p->cluster->median_bp[r]), WHOLE_BP);
        const int64_t floor =
            loads.unmeasured
                ? plus(share_of(amount(p->node->node.allocatable[r]), median_bp), sums->given)
                : 0;
        const int64_t soon = amount(figures->projected[r] - (r == PL_CPU ? p->idle_cpu : 0));
        loads.soon[r] = most(soon, floor);
        loads.now[r] = loads.unmeasured ? 0 : least(figures->used[r], soon);
        loads.peak[r] = most(plus(soon, sums->to_peak), floor);
        loads.scored[r] = most(loads.peak[r], r == PL_MEMORY ? plus(soon, p->to_scored) : 0);
    }
    return loads;
}

/* By usage, a node is scored at the larger of its peak and its requests: an idle pod may wake. */
static void write_scored(const struct projection *p, const struct loads *loads,
                         int64_t row[TABLE_END])
{
    const struct pl_node *node = &p->node->node;
    for (int32_t i = 0; i < clamp32(p->settings->scored_count, 0, PL_MAX_SCORED); i++) {
        const int32_t r = p->settings->scored[i].resource;
        int64_t load = amount(node->scored_requested[i]);
        if (by_usage(p->settings, r) && loads->known)
            load = most(load, loads->scored[r]);
        const struct fill fill = fill_of(load, amount(node->scored_allocatable[i]),
                                         by_usage(p->settings, r) && !loads->known);
        row[TABLE_LOAD + i] = fill.load;
        row[TABLE_RECIPROCAL + i] = fill.reciprocal;
    }
}

static enum system_kind system_kind_of(const struct projection *p)
{
    if (p->node_at_ms == 0)
        return SYSTEM_UNMEASURED;
    const bool exact = p->may_hide == 0 && !p->unsettled && p->sums[PL_MEMORY].departed == 0;
    return exact ? SYSTEM_EXACT : SYSTEM_AT_MOST;
}

/* Works out the node's figures, and its cells of the table. */
static void end_projection(const struct projection *p, struct pl_node_figures *out,
                           int64_t row[TABLE_END])
{
    const struct pl_node *node = &p->node->node;
    struct pl_figures *figures = &out->figures;
    const int64_t sampled_ms = sampled_at(p);
    row[TABLE_SAMPLED_MS] = sampled_ms;
    figures->fresh_until_ms = sampled_ms > 0 ? plus(sampled_ms, p->settings->max_age_ms) : 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        project(p, r, figures);
        figures->ceiling_bp[r] = ceiling_of(p, r);
        write_line(p, figures, r, row);
    }
    const struct loads loads = loads_of(p, figures);
    write_scored(p, &loads, row);
    pli_write_warmth(p->settings, p->node, figures, &loads, row);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        out->peak[r] =
            loads.unmeasured ? plus(figures->projected[r], p->sums[r].to_peak) : loads.peak[r];
        row[TABLE_PEAK_BP + r] =
            basis_points(loads.peak[r], most(amount(node->allocatable[r]), 1), WHOLE_BP);
    }

    const int64_t projected = figures->projected[PL_MEMORY];
    out->highest = plus(projected, p->to_highest);
    out->hidden = hidden_memory(p);
    out->fresh = pli_fresh(p->settings, p->node_at_ms, p->cluster->now_ms);
    out->empty = !p->has_workload_pods &&
                 projected < share_of(amount(node->allocatable[PL_MEMORY]), EMPTY_BP);
    out->baseline = next_baseline(p);
    out->follows_cluster = p->may_hide > 0 || p->node_at_ms == 0;
    row[TABLE_TO_HIGHEST] = p->to_highest;
    row[TABLE_EMPTY] = out->empty;
    row[TABLE_CREATED_MS] = node->created_ms;
    row[TABLE_SYSTEM_MEMORY] = outside_pods(p);
    row[TABLE_SYSTEM_KIND] = system_kind_of(p);
    row[TABLE_HAS_VICTIMS] = p->has_victims;
}

int32_t pl_project_node(const struct pl_settings *settings, const struct pl_cluster *cluster,
                        const struct pl_node_info *node, const struct pl_pod_info *pods,
                        const struct pl_pod_history *histories, int32_t pod_count, int64_t *table,
                        struct pl_place at, struct pl_node_figures *figures)
{
    if (settings == NULL || cluster == NULL || table == NULL || figures == NULL || pod_count < 0 ||
        (pod_count > 0 && (pods == NULL || histories == NULL)) || !valid_slots(at.slots) ||
        at.slot < 0 || at.slot >= at.slots)
        return PL_BAD_CALL;
    int64_t row[TABLE_END] = {0};
    *figures = (struct pl_node_figures){0};
    if (node != NULL) {
        struct projection projection = pli_begin_projection(settings, cluster, node);
        for (int32_t i = 0; i < pod_count; i++)
            pli_add_pod(&pods[i], &histories[i], &projection);
        end_projection(&projection, figures, row);
    }
    for (int32_t column = 0; column < TABLE_END; column++)
        table[column_at(column, at.slots) + (size_t)at.slot] = row[column];
    return PL_OK;
}
