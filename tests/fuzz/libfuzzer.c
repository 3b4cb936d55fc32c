/* libFuzzer's entry points. TRACELARK_FUZZ names the target. */
#include "targets.h"

#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static TlFuzzFunc target;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    target = tl_fuzz_find(g_getenv("TRACELARK_FUZZ"));
    if (target == NULL)
        g_error("TRACELARK_FUZZ names no target");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target(data, size);
    return 0;
}
