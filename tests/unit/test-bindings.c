#include "facts/bindings.h"
#include "facts/thread-ids.h"
#include "facts/walk.h"
#include "support/archive.h"

/* Whether some built-in layout that the binding matches has the field, or with NULL whether there is such a layout. */
static gboolean is_in_layouts(const TlBinding *binding, const TlFieldReference *field)
{
    const TlSchemas *builtin = tl_schemas_get_builtin();
    for (guint i = 0; i < tl_schemas_get_n_layouts(builtin); i++) {
        const TlLayout *layout = tl_schemas_get_layout(builtin, i);
        if (tl_binding_matches_provider(binding, layout->provider) &&
            tl_binding_matches_event(binding, layout->name, layout->number) &&
            (field == NULL || field->paths->len == 0 || tl_field_reference_find(field, layout) != NULL))
            return TRUE;
    }
    return FALSE;
}

/* What the binding names that the layouts lack, or NULL. Providers that describe their own events cannot be checked. */
static const char *find_unknown_name(const TlBinding *binding)
{
    if (g_str_equal(binding->provider, "*") ||
        !is_in_layouts(&(TlBinding){.provider = binding->provider, .id = -1}, NULL))
        return NULL;
    if (!is_in_layouts(binding, NULL))
        return "the event";
    for (guint i = 0; i < binding->members->len; i++) {
        const TlFieldReference *field = &g_array_index(binding->members, TlMemberBinding, i).field;
        if (!is_in_layouts(binding, field))
            return field->paths->pdata[0];
    }
    for (guint i = 0; i < binding->conditions->len; i++) {
        const TlFieldReference *field = &g_array_index(binding->conditions, TlFactCondition, i).field;
        if (!is_in_layouts(binding, field))
            return field->paths->pdata[0];
    }
    return NULL;
}

static void test_builtin_bindings_fit_the_layouts(void)
{
    const GPtrArray *list = tl_bindings_get_builtin()->list;
    g_assert_cmpuint(list->len, >, 0);
    for (guint i = 0; i < list->len; i++) {
        const TlBinding *binding = list->pdata[i];
        if (find_unknown_name(binding) != NULL)
            g_test_fail_printf("%s: no layout has %s", binding->place, find_unknown_name(binding));
    }
}

static void test_faults_are_found(void)
{
    static const char *const cases[][2] = {
        {"fact a\na E", "f:2: a provider must be named first"},
        {"provider P\na E", "f:2: no fact “a” is declared"},
        {"fact a x\nprovider P\n\na E\n  y=Y", "f:4: “a” has no member “y”"},
        {"fact a x\nprovider P\na E x=X x=Y", "f:3: “x” is given twice"},
        {"fact a x\nprovider P\na E x=X@m", "f:3: there is no map “m”"},
        {"fact a x\nprovider P\na E x=X[key", "f:3: “]” is missing"},
        {"fact a\nprovider P\na <cpu>", "f:3: “<cpu>” is no flag of event types"},
        {"fact a\nfact a", "f:2: the fact “a” is declared twice"},
        {"provider Windows Kernel", "f:1: there is more after the statement"},
        {"map m one=1", "f:1: “one” is not a number in range"},
        {"fact a x\nprovider \"Windows Kernel\"\na Thread/Switch", "the event"},
        {"fact a x\nprovider \"Windows Kernel\"\na Thread/CSwitch x=OldThread", "OldThread"},
        {"fact a x\nprovider \"Windows Kernel\"\na Thread/CSwitch if State=5", "State"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TlBindings) bindings = tl_bindings_new();
        g_autoptr(GError) error = NULL;
        if (tl_bindings_add_text(bindings, "f", cases[i][0], &error) && tl_bindings_finish(bindings, &error))
            g_assert_cmpstr(find_unknown_name(bindings->list->pdata[0]), ==, cases[i][1]);
        else
            g_assert_cmpstr(error->message, ==, cases[i][1]);
    }
}

static void add_event(TlTestArchive *archive, gint64 time, guint32 type, const void *payload, guint32 size)
{
    tl_sink_add_event(archive->sink,
                      &(TlEvent){.time = time, .type = type, .cpu = TL_NO_CPU, .payload = payload, .size = size});
}

static void test_walk_reads_fields_maps_and_choices(void)
{
    enum {
        SWITCH,
        WAKE,
        N_KINDS
    };
    enum {
        NEW,
        STATE,
        REASON,
        THREAD,
        N_MEMBERS
    };
    static const char *const kinds[N_KINDS] = {"switch.traced", "wake"};
    static const char *const states[] = {"exited", "preempted", "blocked", NULL};
    static const TlFactMember members[N_MEMBERS] = {{"new"}, {"state", states}, {"reason"}, {"thread"}};
    static const TlFactSet facts = TL_FACT_SET(kinds, members);

    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    guint32 change = tl_test_archive_add_type(
        archive, "provider sched\nevent 1 v0 sched_switch gap:pad(4) prev_state:u32 list:u32[1] next_pid:u32", 0);
    guint32 wake = tl_test_archive_add_type(archive, "provider sched\nevent 2 v0 sched_waking pid:u32", 0);
    guint32 other = tl_test_archive_add_type(archive, "provider sched\nevent 3 v0 sched_waking target:u32", 0);
    add_event(archive, 1, change, (guint32[]){0, 0x02, 0, 77}, 16);
    add_event(archive, 2, wake, (guint32[]){5}, 4);
    add_event(archive, 3, change, (guint32[]){0, 0x02}, 8);
    add_event(archive, 4, other, (guint32[]){5}, 4);
    add_event(archive, 5, change, (guint32[]){0, 0x100, 0, 78}, 16);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);

    const TlBinder *binder = tl_binder_get(trace, &facts);
    g_assert_cmpuint(tl_binder_get_kinds(binder, wake), ==, TL_KIND(WAKE));
    g_assert_cmpuint(tl_binder_get_kinds(binder, other), ==, 0);

    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_KIND(SWITCH), 0, NULL);
    const TlFact *fact = tl_fact_walk_next(walk);
    g_assert_cmpuint(tl_fact_get_uint(fact, NEW, 0), ==, 77);
    g_assert_cmpuint(tl_fact_get_uint(fact, STATE, 9), ==, 2);
    g_assert_cmpstr(tl_fact_get_label(fact, REASON), ==, "Uninterruptible");
    g_assert_null(tl_fact_get(fact, THREAD));

    /* The event that was cut short lacks the field of its binding's condition. */
    fact = tl_fact_walk_next(walk);
    g_assert_cmpuint(tl_fact_walk_get_position(walk), ==, 4);
    g_assert_cmpuint(tl_fact_get_uint(fact, STATE, 9), ==, 1);
    g_assert_null(tl_fact_get_label(fact, REASON));
    g_assert_null(tl_fact_walk_next(walk));
}

static guint32 add_thread(TlCatalog *catalog, guint32 source, gint64 tid, gint64 start, gint64 end)
{
    guint32 index = tl_catalog_add_thread(catalog, tl_catalog_add_process(catalog, source, 10), tid);
    tl_catalog_get_thread(catalog, index)->start = start;
    tl_catalog_get_thread(catalog, index)->end = end;
    return index;
}

static void test_reused_thread_ids_in_any_order(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    guint32 other_host = tl_catalog_add_source(archive->catalog, "other", "etl", TL_NO_TIME);
    guint32 first = add_thread(archive->catalog, 0, 7, 10, 20);
    guint32 elsewhere = add_thread(archive->catalog, other_host, 7, 15, TL_NO_TIME);
    guint32 without_start = add_thread(archive->catalog, 0, 7, TL_NO_TIME, 40);
    guint32 last = add_thread(archive->catalog, 0, 7, 50, TL_NO_TIME);
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);

    const TlThreadIds *ids = tl_thread_ids_get(trace);
    g_assert_cmpuint(tl_thread_ids_find(ids, 0, 7, 50), ==, last);
    g_assert_cmpuint(tl_thread_ids_find(ids, 0, 7, 49), ==, without_start);
    g_assert_cmpuint(tl_thread_ids_find(ids, 0, 7, 21), ==, without_start);
    g_assert_cmpuint(tl_thread_ids_find(ids, 0, 7, 20), ==, first);
    g_assert_cmpuint(tl_thread_ids_find(ids, 0, 7, 0), ==, first);
    g_assert_cmpuint(tl_thread_ids_find(ids, other_host, 7, 50), ==, elsewhere);
    g_assert_cmpuint(tl_thread_ids_find(ids, 0, 8, 50), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bindings/builtin-fit-the-layouts", test_builtin_bindings_fit_the_layouts);
    g_test_add_func("/bindings/faults-are-found", test_faults_are_found);
    g_test_add_func("/bindings/walk", test_walk_reads_fields_maps_and_choices);
    g_test_add_func("/thread-ids/reused", test_reused_thread_ids_in_any_order);
    return g_test_run();
}
