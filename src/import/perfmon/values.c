#include "import/perfmon/values.h"

#define LAYOUT "provider PerfMon\nevent 1 v0 Counter Name:astr Instance:astr Value:f64 Object:astr Machine:astr\n"

void tl_perfmon_values_clear(TlPerfmonValues *values)
{
    g_clear_pointer(&values->payload, g_byte_array_unref);
}

static void note_machine(TlPerfmonValues *values, const char *machine)
{
    TlSource *source = tl_catalog_get_source(values->sink->catalog, values->source);
    if (machine == NULL || values->has_several_machines)
        return;
    if (source->machine == NULL) {
        source->machine = tl_catalog_intern(values->sink->catalog, machine);
    } else if (g_ascii_strcasecmp(source->machine, machine) != 0) {
        source->machine = NULL;
        values->has_several_machines = TRUE;
    }
}

void tl_perfmon_values_add(TlPerfmonValues *values, gint64 time, const TlPerfmonPath *path, double value)
{
    if (values->type == 0) {
        TlEventType type = {TL_KEY_ID,   .provider = "PerfMon", .id = 1,         .opcode = -1,
                            .level = -1, .pointer_size = 8,     .layout = LAYOUT};
        values->type = tl_catalog_add_type(values->sink->catalog, &type) + 1;
        values->payload = g_byte_array_new();
    }
    note_machine(values, path->machine);

    guint64 bits;
    memcpy(&bits, &value, sizeof bits);
    GByteArray *payload = g_byte_array_set_size(values->payload, 0);
    tl_bytes_put_astr(payload, path->object);
    payload->data[payload->len - 1] = '\\';
    tl_bytes_put_astr(payload, path->counter);
    tl_bytes_put_astr(payload, path->instance);
    tl_bytes_put_uint(payload, bits, sizeof bits);
    tl_bytes_put_astr(payload, path->object);
    tl_bytes_put_astr(payload, path->machine);
    tl_sink_add_event(values->sink, &(TlEvent){.time = time,
                                               .type = values->type - 1,
                                               .cpu = TL_NO_CPU,
                                               .source = (guint16)values->source,
                                               .payload = payload->data,
                                               .size = payload->len});
}
