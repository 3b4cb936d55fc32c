/* Former names of TlCell, for the computed columns that still use them. */
#pragma once

#include "query/table/cell.h"

#define TlDatum TlCell
#define TL_DATUM_NONE TL_CELL_NULL
#define TL_DATUM_INT TL_CELL_INTEGER
#define TL_DATUM_BOOL TL_CELL_BOOLEAN
#define TL_DATUM_SPAN TL_CELL_MS
#define tl_datum_from_text tl_cell_text
#define tl_datum_get_number tl_cell_get_number
