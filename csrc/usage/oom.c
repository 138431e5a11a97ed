/*
 * Why a container ran out of memory: a leak, or a limit that is too low.
 *
 * A leak grows with age, and a need does not. So the replicas that are much younger than the killed
 * one was tell the two apart: if they are near the limit already, no leak took them there.
 */
#include <stdbool.h>
#include <stddef.h>

#include "common/amount.h"
#include "common/median.h"
#include "plimsoll_history.h"

enum { NEAR_PERCENT = 80, FAR_PERCENT = 67 }; /* of the limit */

enum witnesses { YOUNGER, OLDER };

static bool is_witness(const struct pl_oom_kill *kill, const struct pl_running *replica,
                       enum witnesses witnesses)
{
    if (witnesses == YOUNGER)
        return 2 * amount(replica->age_ms) <= amount(kill->ran_ms);
    /* One of about the same age that uses much would look the same whichever the cause. */
    return amount(replica->age_ms) >= 2 * amount(kill->ran_ms) ||
           100 * amount(replica->used) <= FAR_PERCENT * amount(kill->limit);
}

int32_t pl_judge_oom_kill(const struct pl_settings *settings, const struct pl_running *replicas,
                          int32_t count, int64_t *scratch, struct pl_oom_kill *kill)
{
    if (settings == NULL || kill == NULL || count < 0 ||
        (count > 0 && (replicas == NULL || scratch == NULL)))
        return PL_BAD_CALL;
    kill->usual = 0;
    if (kill->limit <= 0)
        return PL_OOM_OF_NODE;
    if (kill->ran_ms < 0)
        return PL_OOM_UNCLEAR;
    if (kill->ran_ms <= settings->warm_up_ms)
        return PL_OOM_AT_START;

    int32_t heard = 0;
    for (enum witnesses witnesses = YOUNGER; witnesses <= OLDER && heard == 0; witnesses++)
        for (int32_t i = 0; i < count; i++)
            if (replicas[i].age_ms >= settings->warm_up_ms &&
                is_witness(kill, &replicas[i], witnesses))
                scratch[heard++] = amount(replicas[i].used);
    if (heard == 0)
        return PL_OOM_UNCLEAR;
    kill->usual = pli_lower_median(scratch, heard);
    if (100 * kill->usual >= NEAR_PERCENT * amount(kill->limit))
        return PL_OOM_LIMIT_TOO_LOW;
    return 100 * kill->usual <= FAR_PERCENT * amount(kill->limit) ? PL_OOM_LEAK : PL_OOM_UNCLEAR;
}
