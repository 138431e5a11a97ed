/* What must hold for any input. The suites check it with seeds, and the fuzzers search for more. */
#ifndef PLIMSOLL_TEST_PROPERTIES_H
#define PLIMSOLL_TEST_PROPERTIES_H

#include "dice.h"

/* From pl_admit to pl_take_seat, every call agrees with the oracles. */
void placing_agrees_with_oracles(struct dice *dice);

/* pl_learn, pl_estimate and pl_project agree with the rules and keep their bounds. */
void projecting_is_sound(struct dice *dice);

/* Any text, read as "name>value|name>value", gives sound rules. Bad notes add nothing. */
void parsing_is_sound(const char *text, int32_t length);

#endif
