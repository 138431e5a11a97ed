/* What each bound pod counts for on its node. */
#include "count.h"
#include "estimate.h"
#include "figures.h"

struct count {
    bool measured, warm, crash_looping;
    bool in_figure_only; /* the node's figure has it, though the sample does not list it */
    int64_t used;
    int64_t counted;
    int64_t guessed; /* of that */
    struct pl_size size;
};

struct projection pli_begin_projection(const struct pl_settings *settings,
                                       const struct pl_cluster *cluster,
                                       const struct pl_node_info *node)
{
    const bool sampled = pli_credible(&node->node.usage, node->node.capacity);
    return (struct projection){.settings = settings,
                               .cluster = cluster,
                               .node = node,
                               .node_at_ms = sampled ? amount(node->node.usage.at_ms) : 0};
}

/*
 * A pod that never starts, or whose expected-memory is wrong, must not keep others off its node for
 * good. So after maxHold the first counts at its request, and the second without its annotation.
 */
static struct pl_size size_on_node(const struct projection *p, const struct pl_pod_info *pod,
                                   const struct pl_pod_history *history, int32_t r)
{
    const int64_t allocatable = p->node->node.allocatable[r];
    const bool lapsed = pli_past_max_hold(p->settings, pod->bound_ms, p->cluster->now_ms);
    if (lapsed && pod->first_start_ms <= 0 && !(pod->flags & PL_POD_HAS_RUN)) {
        const int64_t request = amount(pod->request[r]);
        return (struct pl_size){.stated = request,
                                .evidence = request,
                                .estimate = request,
                                .likely = request,
                                .peak = request,
                                .scored = request,
                                .source = PL_FROM_REQUEST};
    }
    const enum leniency leniency = pod->flags & PL_POD_WAS_ON_TRIAL  ? ON_TRIAL
                                   : pod->flags & PL_POD_WAS_OVERDUE ? OVERDUE
                                                                     : IN_TIME;
    const struct pl_size size = pli_size(pod, history, r, leniency);
    if (pod->expected_memory <= 0 || (!lapsed && size.estimate <= allocatable))
        return size;
    struct pl_pod_info undeclared = *pod;
    undeclared.expected_memory = 0;
    return pli_size(&undeclared, history, r, leniency);
}

/* A pod that keeps being killed at its limit will be back there, whatever a sample caught. */
static int64_t refills_to(const struct projection *p, const struct pl_pod_info *pod, int32_t r)
{
    const bool possible = r == PL_MEMORY && pod->oom_memory <= p->node->node.allocatable[r];
    return possible ? amount(pod->oom_memory) : 0;
}

static struct count count_of(const struct projection *p, const struct pl_pod_info *pod,
                             const struct pl_pod_history *history, int32_t r)
{
    const struct pl_node *node = &p->node->node;
    struct count c = {.measured = pli_measured(pod, node->capacity)};
    c.warm = c.measured && pli_warm(p->settings, pod);
    c.used = c.counted = c.measured ? amount(pod->usage.amount[r]) : 0;
    c.in_figure_only = !c.measured && p->node_at_ms > 0 && pod->first_start_ms > 0 &&
                       p->node_at_ms - amount(pod->first_start_ms) >= p->settings->warm_up_ms;
    c.size = size_on_node(p, pod, history, r);
    if (pod->flags & PL_POD_PLANNED) {
        c.counted = amount(pod->inherited.use[r]);
        c.warm = true;
    }
    if (c.warm || c.in_figure_only)
        return c;
    c.crash_looping =
        pli_crash_looping(p->settings, pod, c.measured, history->warm_ms, p->cluster->now_ms);
    if (c.crash_looping) { /* which can go on for months */
        c.counted = most(c.used, amount(pod->request[r]));
        return c;
    }
    const int64_t sure = most(most(c.used, c.size.evidence), refills_to(p, pod, r));
    c.counted = most(sure, c.size.estimate);
    c.guessed = c.counted - sure;
    return c;
}

/* A grown pod's request is no part of its peak, or an idle node would look warm. */
static int64_t peak_of(const struct projection *p, const struct pl_pod_info *pod,
                       const struct pl_pod_history *history, const struct count *c)
{
    const bool by_estimate = c->crash_looping || c->size.source == PL_FROM_ANNOTATION;
    const int64_t expected = most(by_estimate ? c->size.estimate : 0,
                                  c->crash_looping ? refills_to(p, pod, PL_MEMORY) : 0);
    return most(c->counted, most(expected, pli_known_peak(pod, history, PL_MEMORY)));
}

/* A pod is missing from the sample after each start, but its node's figure does not wait for it. */
static bool may_be_in_figure(const struct pl_pod_info *pod, const struct count *c,
                             int64_t node_at_ms)
{
    if (pod->first_start_ms > 0 && pod->first_start_ms <= node_at_ms)
        return !c->measured;
    /* A figure from before a restart has the last container. */
    return (pod->flags & PL_POD_HAS_RUN) && pod->admitted_ms <= node_at_ms;
}

static void add_memory(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                       const struct count *c, struct projection *p)
{
    if (c->in_figure_only) {
        p->may_hide = plus(p->may_hide, most(c->size.estimate, history->most_used));
        p->lacks_old_pod = true;
    } else {
        const int64_t peak = peak_of(p, pod, history, c);
        const int64_t scored = scored_size(&c->size, amount(p->node->node.allocatable[PL_MEMORY]));
        p->sums[PL_MEMORY].to_peak = plus(p->sums[PL_MEMORY].to_peak, peak - c->counted);
        /* What a pod requests and does not use makes room for others only while that pod stays. */
        const int64_t lent = pod->flags & PL_POD_ON_ITS_WAY_OUT ? pod->request[PL_MEMORY] : 0;
        const int64_t highest = most(most(peak, amount(lent)), pli_highest_peak(pod, history));
        p->to_highest = plus(p->to_highest, highest - c->counted);
        p->to_scored = plus(p->to_scored, (c->warm ? peak : most(peak, scored)) - c->counted);
        if (!c->measured && pod->admitted_ms > 0 && pod->admitted_ms <= p->node_at_ms)
            p->starting = plus(p->starting, c->counted);
        if (may_be_in_figure(pod, c, p->node_at_ms))
            p->unlisted = plus(p->unlisted, c->counted);
        const int64_t run_ms = p->node_at_ms - amount(pod->first_start_ms);
        p->started_as_measured |= c->measured && run_ms >= 0 && run_ms < TIMESTAMP_STEP_MS;
    }
    if ((pod->flags & PL_POD_HIDES_MEMORY) && pod->admitted_ms > 0) {
        const int64_t limit = pod->limit[PL_MEMORY];
        p->may_hide = plus(p->may_hide, limit > 0 ? limit - c->counted : PL_MAX_AMOUNT);
    }
    p->unsettled = p->unsettled || !c->warm;
}

static void add_cpu(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                    const struct count *c, struct projection *p)
{
    if (c->in_figure_only)
        return;
    const int64_t likely = least(most(c->used, c->size.likely), c->counted);
    p->idle_cpu = plus(p->idle_cpu, c->counted - likely);
    p->sums[PL_CPU].to_peak =
        plus(p->sums[PL_CPU].to_peak, pli_known_peak(pod, history, PL_CPU) - likely);
}

static void add_victim(const struct pl_pod_info *pod, const struct count *c, int32_t r,
                       struct projection *p)
{
    struct sums *sums = &p->sums[r];
    if (pod->first_start_ms <= p->node_at_ms)
        sums->departed = plus(sums->departed, c->used);
    sums->unused_by_victims = plus(sums->unused_by_victims, amount(pod->request[r]) - c->counted);
    p->has_victims = true;
}

void pli_add_pod(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                 struct projection *p)
{
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const struct count c = count_of(p, pod, history, r);
        struct sums *sums = &p->sums[r];
        if (pod->node_seen_ms > 0) {
            sums->departed =
                plus(sums->departed, pli_still_in_figure(pod, p->node_at_ms) ? c.used : 0);
        } else if (pod->flags & PL_POD_VICTIM) {
            add_victim(pod, &c, r, p);
        } else {
            const int64_t in_figure = pod->first_start_ms <= p->node_at_ms ? c.used : 0;
            sums->measured = plus(sums->measured, c.used);
            sums->counted = plus(sums->counted, c.counted);
            sums->to_come = plus(sums->to_come, c.counted - in_figure);
            sums->guessed = plus(sums->guessed, c.guessed);
            p->has_workload_pods = p->has_workload_pods || !(pod->flags & PL_POD_ON_EVERY_NODE);
            if (pod->bound_ms <= 0 || pod->bound_ms > p->cluster->sampled_ms - TIMESTAMP_STEP_MS)
                sums->given = plus(sums->given, c.counted);
            if (r == PL_MEMORY)
                add_memory(pod, history, &c, p);
            else
                add_cpu(pod, history, &c, p);
        }
    }
}

int32_t pl_count_pod(const struct pl_settings *settings, const struct pl_cluster *cluster,
                     const struct pl_node_info *node, const struct pl_pod_info *pod,
                     const struct pl_pod_history *history, struct pl_pod_figures *figures)
{
    if (settings == NULL || cluster == NULL || node == NULL || pod == NULL || history == NULL ||
        figures == NULL)
        return PL_BAD_CALL;
    const struct projection p = pli_begin_projection(settings, cluster, node);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const struct count c = count_of(&p, pod, history, r);
        figures->used[r] = c.used;
        figures->count[r] = c.counted;
        figures->estimate[r] = c.size.estimate;
        if (r == PL_MEMORY) {
            figures->measured = c.measured;
            figures->warm = c.warm;
            figures->peak = peak_of(&p, pod, history, &c);
            figures->highest = most(figures->peak, pli_highest_peak(pod, history));
        }
    }
    return PL_OK;
}
