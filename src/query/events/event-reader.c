#include "query/events/event-reader.h"

#define LARGE_RECORD_VALUES 256

TlEventReader *tl_event_reader_new(TlTrace *trace)
{
    TlEventReader *reader = g_new0(TlEventReader, 1);
    reader->trace = tl_trace_ref(trace);
    reader->block = tl_block_new();
    reader->text = g_string_new(NULL);
    reader->volumes = tl_volumes_new(tl_trace_get_catalog(trace));
    return reader;
}

void tl_event_reader_free(TlEventReader *reader)
{
    if (reader == NULL)
        return;
    for (guint i = 0; i < TL_BATCH_ROWS; i++)
        tl_record_clear(&reader->records[i]);
    g_string_free(reader->text, TRUE);
    g_clear_pointer(&reader->derived_bytes, g_byte_array_unref);
    g_clear_pointer(&reader->derived_values, g_array_unref);
    tl_volumes_free(reader->volumes);
    tl_block_free(reader->block);
    tl_trace_unref(reader->trace);
    tl_record_clear(&reader->fact_record);
    g_free(reader);
}

gboolean tl_event_reader_load_types(TlEventReader *reader, guint index, TlBlockColumns columns,
                                    const guint8 *payload_types)
{
    reader->index = index;
    reader->first_event = tl_trace_get_block(reader->trace, index)->first_event;
    memset(reader->decoded, 0, reader->n_slots * sizeof *reader->decoded);
    reader->n_slots = 0;
    tl_event_reader_set_row(reader, 0);
    if (reader->volumes != NULL && (columns & TL_BLOCK_PAYLOAD))
        columns |= TL_BLOCK_SOURCE;
    if (payload_types == NULL || !(columns & TL_BLOCK_PAYLOAD))
        return tl_block_load(reader->block, reader->trace, index, columns | TL_BLOCK_TYPE);
    return tl_block_load(reader->block, reader->trace, index, columns & ~TL_BLOCK_PAYLOAD) &&
           tl_block_load_payloads(reader->block, reader->trace, index, payload_types);
}

gboolean tl_event_reader_load(TlEventReader *reader, guint index, TlBlockColumns columns)
{
    return tl_event_reader_load_types(reader, index, columns, NULL);
}

gboolean tl_event_reader_seek(TlEventReader *reader, guint64 position, TlBlockColumns columns)
{
    guint index = tl_trace_find_block(reader->trace, position);
    if (index >= tl_trace_get_n_blocks(reader->trace) || !tl_event_reader_load(reader, index, columns))
        return FALSE;
    tl_event_reader_set_row(reader, (guint)(position - reader->first_event));
    return TRUE;
}

const TlRecord *tl_event_reader_decode(TlEventReader *reader)
{
    TlRecord *record = &reader->records[reader->slot];
    if (reader->decoded[reader->slot] == reader->row + 1)
        return record;
    TlEvent event = {
        .type = tl_event_reader_get_type(reader),
        .payload = reader->block->payload + reader->block->offset[reader->row],
        .size = reader->block->size[reader->row],
    };
    tl_trace_decode(reader->trace, &event, record);
    reader->decoded[reader->slot] = reader->row + 1;
    reader->n_slots = MAX(reader->n_slots, reader->slot + 1);
    if (G_UNLIKELY(record->capacity > LARGE_RECORD_VALUES && record != reader->large)) {
        if (reader->large != NULL) {
            reader->decoded[reader->large - reader->records] = 0;
            tl_record_clear(reader->large);
        }
        reader->large = record;
    }
    return record;
}

gboolean tl_event_reader_read_fact(TlEventReader *reader, const TlBinder *binder, TlFact *fact)
{
    TlEvent *event = &reader->fact_event;
    tl_block_get_event(reader->block, reader->row, event);
    return tl_binder_match(binder, event, tl_binder_decode(binder, event, &reader->fact_record), fact);
}
