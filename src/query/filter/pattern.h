/* Turns what a user typed or pasted into a search box into the regular expression that finds it.
 *
 * Each alternative of a pattern (the parts between |) has two readings: as a regular expression, and as plain text in
 * which only ^ at the start, $ at the end, .* and (a|b) are special. Where the text shows which one is meant, as \d+ or
 * C:\Users do, only that one is used. Otherwise either may match. Text that has neither reading is returned unchanged,
 * so that compiling it reports the fault at the right place. docs/queries.md has examples.
 */
#pragma once

#include "query/filter/input.h"

/* Leaves out what came along with a pasted text: line ends, no-break spaces and direction marks at its ends,
 * typographic quotes round it, and the quotes of Explorer's Copy as Path. `typed` is valid UTF-8. */
char *tl_pattern_dup_trimmed(const char *typed);

/* In TL_INPUT_PROCESS, brackets round a number are always those of a process id. */
char *tl_pattern_dup_regex(const char *typed, TlInputBox box);

/* A regular expression in which each typographic quote, dash or space also matches its ASCII form, and from which
 * invisible direction marks may be missing. It has the same capture groups. `regex` is valid UTF-8. */
char *tl_pattern_dup_with_ascii_forms(const char *regex);
