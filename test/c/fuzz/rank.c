/* From pl_admit to pl_rank and pl_take_seat, on any fleet. */
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for_input(bytes, size, placing_agrees_with_oracles);
    return 0;
}
