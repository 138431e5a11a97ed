/* The ranges of the settings, and the score curve that a shape describes. */
#include <stdbool.h>
#include <stddef.h>

#include "common/amount.h"

enum { MIN_INTERVAL_MS = 100, MAX_RESOURCE_WEIGHT = 100, MAX_POINT_SCORE = 10 };

static bool within(int64_t value, int64_t low, int64_t high)
{
    return value >= low && value <= high;
}

static enum pl_setting check_figures(const struct pl_settings *s)
{
    if (!within(s->interval_ms, MIN_INTERVAL_MS, YEAR_MS))
        return PL_SETTING_INTERVAL;
    if (!within(s->max_age_ms, 1, YEAR_MS))
        return PL_SETTING_MAX_AGE;
    if (!within(s->warm_up_ms, 0, YEAR_MS))
        return PL_SETTING_WARM_UP;
    if (!within(s->max_hold_ms, 0, YEAR_MS) && s->max_hold_ms != PL_FOREVER)
        return PL_SETTING_MAX_HOLD;
    if (!within(s->ceiling_bp[PL_MEMORY], 0, WHOLE_BP))
        return PL_SETTING_MEMORY_CEILING;
    if (!within(s->ceiling_bp[PL_CPU], 0, WHOLE_BP))
        return PL_SETTING_CPU_CEILING;
    if (!within(s->shortlist, 1, PL_MAX_SHORTLIST))
        return PL_SETTING_SHORTLIST;
    return PL_SETTING_NONE;
}

static enum pl_setting check_resources(const struct pl_settings *s, int32_t *index)
{
    if (!within(s->scored_count, 1, PL_MAX_SCORED))
        return PL_SETTING_RESOURCES;
    for (*index = 0; *index < s->scored_count; ++*index) {
        if (!within(s->scored[*index].resource, PL_MEMORY, PL_EXTENDED))
            return PL_SETTING_RESOURCES;
        if (!within(s->scored[*index].weight, 1, MAX_RESOURCE_WEIGHT))
            return PL_SETTING_RESOURCE_WEIGHT;
    }
    return PL_SETTING_NONE;
}

static enum pl_setting check_shape(const struct pl_settings *s, int32_t *index)
{
    if (!within(s->point_count, 1, PL_MAX_POINTS))
        return PL_SETTING_SHAPE;
    int32_t lowest = 0;
    for (*index = 0; *index < s->point_count; ++*index) {
        const struct pl_point point = s->shape[*index];
        if (!within(point.utilization, lowest, 100))
            return PL_SETTING_SHAPE_UTILIZATION;
        if (!within(point.score, 0, MAX_POINT_SCORE))
            return PL_SETTING_SHAPE_SCORE;
        lowest = point.utilization + 1;
    }
    return PL_SETTING_NONE;
}

/* Straight lines between the points, level beyond the ends. */
static void draw_curve(struct pl_settings *s)
{
    const int32_t scale = 100 / MAX_POINT_SCORE;
    int32_t next = 0;
    for (int32_t percent = 0; percent <= 100; percent++) {
        if (next < s->point_count && s->shape[next].utilization < percent)
            next++;
        const struct pl_point from = s->shape[next > 0 ? next - 1 : 0];
        int32_t score = scale * from.score;
        if (next > 0 && next < s->point_count) {
            const struct pl_point to = s->shape[next];
            score += scale * (to.score - from.score) * (percent - from.utilization) /
                     (to.utilization - from.utilization);
        }
        s->curve[percent] = (uint8_t)score;
    }
}

int32_t pl_prepare(struct pl_settings *settings, int32_t *index)
{
    if (settings == NULL || index == NULL)
        return PL_BAD_CALL;
    *index = 0;
    if (settings->strategy != PL_SHAPE) {
        const int32_t when_full = settings->strategy == PL_PACK ? MAX_POINT_SCORE : 0;
        settings->shape[0] = (struct pl_point){0, MAX_POINT_SCORE - when_full};
        settings->shape[1] = (struct pl_point){100, when_full};
        settings->point_count = 2;
    }
    enum pl_setting wrong = check_figures(settings);
    if (wrong == PL_SETTING_NONE)
        wrong = check_resources(settings, index);
    if (wrong == PL_SETTING_NONE)
        wrong = check_shape(settings, index);
    if (wrong == PL_SETTING_NONE)
        draw_curve(settings);
    return (int32_t)wrong;
}
