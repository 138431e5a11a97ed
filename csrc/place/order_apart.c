/*
 * The stock scheduler's default spread keeps a workload apart. But warmth and Pack would
 * each gather it on their favourite node, so this step comes before them.
 */
#include "order_apart.h"

#include "common/apart.h"
#include "plimsoll_schedule.h"
#include "warmth.h"

int32_t pl_gather(struct pl_plan *plan, const int32_t *columns, const int32_t *replicas,
                  int32_t replica_count)
{
    if (!valid_plan(plan) || columns == NULL || replica_count < 0 ||
        (replicas == NULL && replica_count > 0))
        return PL_BAD_CALL;
    const int32_t *zones = columns + column_at(PL_COLUMN_ZONE_LABEL, plan->slots);
    for (int32_t i = 0; i < replica_count && plan->gathering.zone != PL_SEVERAL; i++)
        if (replicas[i] >= 0 && replicas[i] < plan->slots)
            gather(&plan->gathering, replicas[i], zones[replicas[i]]);
    return PL_OK;
}

/*
 * Keeping a workload apart is no reason to put a pod of unknown size on a node that is already
 * warm. Nor, under Pack, is it a reason to start using an empty node.
 */
static bool costs_too_much(const struct pl_settings *settings, const struct table *table,
                           int32_t slot, bool avoids_warm)
{
    return (avoids_warm && cell(table, TABLE_WARM_NOW, slot)) ||
           (settings->strategy == PL_PACK &&
            (cell(table, TABLE_EMPTY, slot) || pli_emptied(table, slot)));
}

/* If there is none, the pod goes to a warm node whether or not that leaves its workload apart. */
static bool has_cool_node_nearby(const struct table *table, const uint8_t *verdicts,
                                 const struct pl_gathering *others, const int32_t *zones)
{
    for (int32_t i = 0; i < table->slots; i++)
        if (closeness(others, i, zones[i]) > 0 &&
            !(verdicts[i] & (PL_EMPTY | PL_FULL | PL_CURABLE)) && !cell(table, TABLE_WARM_NOW, i))
            return true;
    return false;
}

void pli_order_by_apart(const struct pl_settings *settings, const struct table *table,
                        const uint8_t *verdicts, bool size_unknown, struct pl_plan *plan,
                        int32_t *columns)
{
    const struct pl_gathering others = plan->gathering;
    const int32_t worst = worst_closeness(&others);
    if (worst == 0)
        return;
    const int32_t *zones = pod_column(plan, columns, PL_COLUMN_ZONE_LABEL);
    int32_t *close = pod_column(plan, columns, COLUMN_APART);
    const bool avoids_warm = size_unknown && has_cool_node_nearby(table, verdicts, &others, zones);
    bool any_better = false;
    for (int32_t i = 0; i < plan->slots; i++) {
        close[i] = closeness(&others, i, zones[i]);
        if (close[i] == worst)
            continue;
        if (cell(table, TABLE_ROOM, i) == ROOM_NO_NODE ||
            costs_too_much(settings, table, i, avoids_warm))
            close[i] = worst;
        else
            any_better = true;
    }
    if (any_better)
        add_criterion(plan, PL_RULE_APART, 0, COLUMN_APART);
}
