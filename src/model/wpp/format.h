/* WPP messages as tracefmt prints them, less the prefix (%0), whose parts are columns of their own. */
#pragma once

#include "model/record.h"

/* The record's layout has a message. */
void tl_wpp_append_message(GString *out, const TlRecord *record);
