/* The annotation parser, on any text. */
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    parsing_is_sound((const char *)bytes, (int32_t)size);
    return 0;
}
