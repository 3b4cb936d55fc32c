/* The rules that add the findings of one trace to a search. */
#pragma once

#include "analysis/findings/search.h"

/* Runs them all. */
void tl_search_apply_rules(TlSearch *search);

/* Runs `rules`, or adds what they found in an earlier process. They may depend on nothing but the trace. */
void tl_search_apply_or_read(TlSearch *search, void (*rules)(TlSearch *));

/* Those that are not in rules.c itself. */
void tl_search_find_leaks(TlSearch *search);
void tl_search_find_throttling(TlSearch *search);
void tl_search_find_cpu(TlSearch *search);
void tl_search_find_thread_pool(TlSearch *search);
void tl_search_find_slow_requests(TlSearch *search);
void tl_search_find_failed_requests(TlSearch *search);
void tl_search_find_clock_skews(TlSearch *search);
void tl_search_find_incidents(TlSearch *search);
void tl_search_find_overloads(TlSearch *search);
