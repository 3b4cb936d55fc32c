#include "analysis/fact-column.h"

#include "model/value-text.h"

gboolean tl_event_reader_match(TlEventReader *reader, const TlBinder *binder, TlFact *fact)
{
    TlEvent event = {.type = tl_event_reader_get_type(reader)};
    gboolean matches = tl_binder_match(binder, &event, tl_event_reader_decode(reader), fact);
    fact->event = NULL;
    return matches;
}

TlCell tl_event_reader_get_member(TlEventReader *reader, const TlBinder *binder, guint member)
{
    TlFact fact;
    const TlValue *value = tl_event_reader_match(reader, binder, &fact) ? tl_fact_get(&fact, member) : NULL;
    if (value != NULL)
        tl_value_append_text(reader->text, value);
    return tl_cell_text(reader->text->len > 0 ? reader->text->str : NULL);
}

TlCell tl_event_reader_get_id_member(TlEventReader *reader, const TlBinder *binder, guint member)
{
    TlCell id = tl_event_reader_get_member(reader, binder, member);
    return id.kind == TL_CELL_TEXT && id.text[strspn(id.text, "0")] != '\0' ? id : tl_cell_null();
}
