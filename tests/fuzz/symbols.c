#include "symbols/elf/demangle.h"
#include "symbols/pdb/pdb.h"
#include "targets.h"

void tl_fuzz_pdb(const guint8 *data, gsize size)
{
    g_autoptr(TlNames) names = tl_pdb_read_names(&(TlMsfInput){data, -1, size}, NULL, 0, NULL);
    for (guint i = 0; names != NULL && i < tl_names_get_count(names); i++) {
        const TlName *name = tl_names_get(names, i);
        g_assert_true(tl_names_find(names, name->start) == name);
        g_free(tl_demangle(name->name, FALSE));
        g_free(tl_demangle(name->name, TRUE));
    }
}
