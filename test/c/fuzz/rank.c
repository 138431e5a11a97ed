/* pl_schedule, and the calls that explain its result, on any fleet. */
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for_input(bytes, size, placing_agrees_with_oracles);
    return 0;
}
