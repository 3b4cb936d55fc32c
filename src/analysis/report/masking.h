/* Keeps credentials out of a report. */
#pragma once

#include "privacy/masker.h"

/* Masks the text between the tags of `html`, from byte `from` on. */
void tl_html_mask(GString *html, gsize from, TlMasker *masker);
