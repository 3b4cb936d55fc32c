#include "app/shell/extension.h"

#include "part-list.h"

#define TL_EXTENSION(name) extern const TlExtension tl_extension_##name;
TL_ALL_EXTENSIONS
#undef TL_EXTENSION

#define TL_EXTENSION(name) &tl_extension_##name,
const TlExtension *const tl_extensions[] = {TL_ALL_EXTENSIONS NULL};
