/* Random input for the properties. */
#ifndef PLIMSOLL_TEST_RANDOM_H
#define PLIMSOLL_TEST_RANDOM_H

#include "dice.h"
#include "fleet.h"

/* Always valid, since the plugin starts with no others. */
struct pl_settings random_settings(struct dice *dice);
struct pl_node random_node(struct dice *dice);
struct pl_pending_pod random_pod(struct dice *dice);

/* Nodes, and a pod with rules and terms, ready for fleet_classify. */
struct fleet *random_fleet(struct dice *dice);

#endif
