#include "analysis/heap/walk.h"

#include "base/cursor.h"
#include "store/walk.h"

static const char *const kinds[TL_HEAP_N_KINDS] = {
    [TL_HEAP_BEGIN] = "heap.begin",           [TL_HEAP_END] = "heap.end",
    [TL_HEAP_GC_START] = "gc.start",          [TL_HEAP_GC_STOP] = "gc.stop",
    [TL_HEAP_TYPES] = "heap.types",           [TL_HEAP_OBJECTS] = "heap.objects",
    [TL_HEAP_REFERENCES] = "heap.references", [TL_HEAP_ROOTS] = "heap.roots",
    [TL_HEAP_STATICS] = "heap.statics",       [TL_HEAP_WEAK_VALUES] = "heap.weak-values",
};

static const char *const root_kinds[] = {"local", "finalizer", "handle", "other", NULL};
static const char *const flags[] = {"none", "weak", "com", "pinned", "thread", "delegate", NULL};

static const TlFactMember members[TL_HEAP_N_MEMBERS] = {
    [TL_HEAP_ADDRESS] = {"address"},
    [TL_HEAP_SIZE] = {"size"},
    [TL_HEAP_TYPE] = {"type"},
    [TL_HEAP_MODULE] = {"module"},
    [TL_HEAP_N_REFERENCES] = {"references"},
    [TL_HEAP_KEY] = {"key"},
    [TL_HEAP_ROOT_KIND] = {"kind", root_kinds},
    [TL_HEAP_FLAGS] = {"flags", flags},
    [TL_HEAP_NAME] = {"name"},
    [TL_HEAP_MULTIPLIER] = {"multiplier"},
    [TL_HEAP_INDEX] = {"index"},
    [TL_HEAP_ROOT] = {"root"},
    [TL_HEAP_LOST] = {"lost"},
};

const TlFactSet tl_heap_facts = TL_FACT_SET(kinds, members);

/* Where a member lies in each entry of the current event. */
typedef struct {
    TlHeapMember member;
    const TlField *field;
    guint32 offset;
    guint32 size;
} Place;

struct TlHeapWalk {
    TlTrace *trace;
    const TlBinder *binder;
    guint8 *types;
    TlWalk *events;
    TlRecord record;
    TlHeapEvent event;
    TlHeapEntry entry;
    Place places[TL_HEAP_N_ENTRY_MEMBERS];
    guint n_places;
    guint32 n_left;

    /* Entries that hold only integers are read in place, since there are millions. Others are decoded. */
    guint32 stride; /* or 0 */
    TlCursor bytes;
    const TlValue *value;
};

TlHeapWalk *tl_heap_walk_new(TlTrace *trace, TlFactKinds wanted, TlStretch range, const TlTask *task)
{
    TlHeapWalk *walk = g_new0(TlHeapWalk, 1);
    walk->trace = trace;
    walk->binder = tl_binder_get(trace, &tl_heap_facts);
    walk->types = tl_binder_dup_types(walk->binder, wanted);
    /* A slice keeps the ends of a collection that it cuts through, but not the rest of its snapshot. */
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        walk->types[type] = walk->types[type] && !(tl_trace_get_type(trace, type)->stored->flags & TL_TYPE_CONTEXT);
    walk->events = tl_walk_new(trace, walk->types, TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_PAYLOAD, task);
    tl_walk_set_range(walk->events, range.start, range.end);
    return walk;
}

void tl_heap_walk_free(TlHeapWalk *walk)
{
    tl_walk_free(walk->events);
    tl_record_clear(&walk->record);
    g_free(walk->types);
    g_free(walk);
}

/* The size of integer fields that follow each other, or 0 if any is something else. */
static guint32 measure_integers(const TlField *fields, guint count, guint pointer_size)
{
    guint32 total = 0;
    for (guint i = 0; i < count; i++) {
        if ((fields[i].type > TL_FIELD_U64 && fields[i].type != TL_FIELD_PTR) || fields[i].count.kind != TL_EXTENT_NONE)
            return 0;
        total += tl_field_get_fixed_size(&fields[i], pointer_size);
    }
    return total;
}

/* The entries are the layout's first array of structs that has a field for its count. NULL if it has none. */
static const TlField *find_entries(const TlLayout *layout)
{
    for (guint i = 0; layout != NULL && i < layout->n_fields; i++)
        if (layout->fields[i].type == TL_FIELD_STRUCT && layout->fields[i].count.kind == TL_EXTENT_FIELD)
            return &layout->fields[i];
    return NULL;
}

static void find_places(TlHeapWalk *walk, const TlField *array, guint pointer_size)
{
    walk->entry = (TlHeapEntry){.multiplier = 1};
    walk->n_places = 0;
    for (TlHeapMember member = 0; member < TL_HEAP_N_ENTRY_MEMBERS; member++) {
        const TlField *field = tl_fact_get_field(&walk->event.fact, member);
        for (guint i = 0; i < array->n_members; i++)
            if (field == &array->members[i])
                walk->places[walk->n_places++] =
                    (Place){member, field, measure_integers(array->members, i, pointer_size),
                            measure_integers(field, 1, pointer_size)};
    }
}

/* FALSE if the event is no fact. */
static gboolean read_event(TlHeapWalk *walk, const TlEvent *event)
{
    const TlType *type = tl_trace_get_type(walk->trace, event->type);
    guint pointer_size = type->stored->pointer_size;
    const TlField *array = find_entries(type->layout);
    guint32 header_size =
        array != NULL ? measure_integers(type->layout->fields, (guint)(array - type->layout->fields), pointer_size) : 0;
    walk->stride = header_size > 0 ? measure_integers(array->members, array->n_members, pointer_size) : 0;
    walk->bytes = tl_cursor(event->payload, event->size);
    tl_cursor_take(&walk->bytes, header_size);
    tl_record_decode(&walk->record, type->layout, pointer_size, event->payload,
                     walk->stride > 0 ? MIN(header_size, event->size) : event->size);
    if (!tl_binder_match(walk->binder, event, &walk->record, &walk->event.fact))
        return FALSE;

    walk->n_left = 0;
    if (array == NULL)
        return TRUE;
    find_places(walk, array, pointer_size);
    if (walk->stride > 0) {
        guint64 count = tl_value_get_uint(tl_record_get(&walk->record, array->count.field), 0);
        walk->n_left = (guint32)MIN(count, tl_cursor_left(&walk->bytes) / walk->stride);
    } else if ((walk->value = tl_record_get(&walk->record, array)) != NULL) {
        const TlValue *end = tl_value_next(walk->value++);
        for (const TlValue *each = walk->value; each < end; each = tl_value_next(each))
            walk->n_left++;
    }
    return TRUE;
}

const TlHeapEvent *tl_heap_walk_next(TlHeapWalk *walk)
{
    const TlEvent *event = tl_walk_next(walk->events);
    while (event != NULL && !read_event(walk, event))
        event = tl_walk_next(walk->events);
    if (event == NULL)
        return NULL;
    walk->event.position = tl_walk_get_position(walk->events);
    walk->event.process = tl_catalog_get_thread(tl_trace_get_catalog(walk->trace), event->thread)->process;
    walk->event.n_entries = walk->n_left;
    return &walk->event;
}

static inline void set_number(TlHeapWalk *walk, TlHeapMember member, guint64 number)
{
    if (member == TL_HEAP_ROOT_KIND || member == TL_HEAP_FLAGS)
        number = tl_value_get_uint(tl_fact_map_number(&walk->event.fact, member, number), 0);
    walk->entry.numbers[member] = number;
}

static void read_decoded_entry(TlHeapWalk *walk)
{
    const TlValue *end = tl_value_next(walk->value);
    walk->entry = (TlHeapEntry){.multiplier = 1};
    for (const TlValue *value = walk->value + 1; value < end; value = tl_value_next(value)) {
        for (const Place *place = walk->places; place < walk->places + walk->n_places; place++) {
            if (place->field != value->field)
                continue;
            if (place->member == TL_HEAP_NAME)
                walk->entry.name = value;
            else if (place->member == TL_HEAP_MULTIPLIER)
                tl_value_get_real(value, &walk->entry.multiplier);
            else
                set_number(walk, place->member, tl_value_get_uint(value, 0));
        }
    }
    walk->value = end;
}

const TlHeapEntry *tl_heap_walk_next_entry(TlHeapWalk *walk)
{
    if (walk->n_left == 0)
        return NULL;
    walk->n_left--;
    if (walk->stride == 0) {
        read_decoded_entry(walk);
        return &walk->entry;
    }
    const guint8 *bytes = tl_cursor_take(&walk->bytes, walk->stride);
    for (const Place *place = walk->places; place < walk->places + walk->n_places; place++) {
        TlCursor field = tl_cursor(bytes + place->offset, place->size);
        set_number(walk, place->member,
                   place->size == 8   ? tl_cursor_u64(&field)
                   : place->size == 4 ? tl_cursor_u32(&field)
                                      : tl_cursor_uint(&field, place->size));
    }
    return &walk->entry;
}
