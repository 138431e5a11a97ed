/* Answers the planner's questions about a site with the real placement, as the caller's fork does.
 */
#ifndef PLIMSOLL_TEST_TRIALS_H
#define PLIMSOLL_TEST_TRIALS_H

#include "site.h"

/* Says that the arrays have been filled again, so that no node's projection still holds. */
void trials_begin(struct site *site);

/* Places the replacement of pass.asked after the planned moves. Returns its node, or PL_NONE. */
int32_t trials_place(struct site *site);

/* Keep the list of planned moves. */
void trials_add(struct site *site, struct pl_move move);
void trials_cut(struct site *site, int32_t count);

#endif
