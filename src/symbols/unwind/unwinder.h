/* Gives whole stacks to the samples of `perf record --call-graph dwarf`, which hold registers and a copy of the top of
 * the stack. It stands between the importer and the index, so everything above sees ordinary stacks. The index notes
 * the files that were lacking, and is made again once one of them can be found. */
#pragma once

#include "import/open.h"

extern const TlImportStep tl_unwinding_step;
