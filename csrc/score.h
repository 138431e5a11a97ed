#ifndef PLIMSOLL_SCORE_H
#define PLIMSOLL_SCORE_H

#include "sheet.h"

enum { MAX_SCORE = 100 };

/* Scores the first count slots of PL_COLUMN_ORDER into PL_COLUMN_VALUE. */
void pli_score_list(const struct pl_settings *settings, const int64_t *board,
                    const struct pl_plan *plan, int32_t *sheet, int32_t count);

#endif
