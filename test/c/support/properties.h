/* What must hold for any input. The suites check it with seeds, and the fuzzers search for more. */
#ifndef PLIMSOLL_TEST_PROPERTIES_H
#define PLIMSOLL_TEST_PROPERTIES_H

#include "dice.h"

/* pl_schedule, and the calls that explain its result, agree with the oracles. */
void placing_agrees_with_oracles(struct dice *dice);

/* History, estimates and projections agree with the rules and keep their bounds. */
void projecting_is_sound(struct dice *dice);

/* Any text, read as "name>value|name>value", gives sound rules. Bad notes add nothing. */
void parsing_is_sound(const char *text, int32_t length);

#endif
