/* The verb that a table's declaration yields. */
#pragma once

#include "cli/verb.h"
#include "query/engine/definition.h"

/* `additions` may give the verb options of its own, a check and another way to run. */
TlVerb tl_table_verb_make(const TlTableDefinition *table, const TlVerb *additions);

/* What that verb does, for verbs that add to it: the first only works out the result, and prints its warnings. */
TlResult *tl_table_verb_query(TlRun *run, const TlTableDefinition *table, GError **error);
gboolean tl_table_verb_print(TlRun *run, const TlTableDefinition *table, GError **error);

/* Opens the baseline, and gives `*filter` a new filter for it. */
TlTrace *tl_table_verb_open_baseline(TlRun *run, TlFilter **filter, GError **error);

/* Says on standard error what the table's rows lack, once they have been made. */
void tl_table_verb_explain(TlRun *run, const TlTableDefinition *table);

/* Prints the rows of `source` for which `where` holds, as the run's query asks. It compares with no baseline. */
gboolean tl_table_verb_print_source(TlRun *run, TlRowSource *source, const char *where, GError **error);
