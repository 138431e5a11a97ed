/* History, estimates and projections, on any figures. */
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for_input(bytes, size, projecting_is_sound);
    return 0;
}
