/* The symbolic names of Windows' status codes. */
#pragma once

#include "model/layout.h"

/* `style` is that of an HRESULT, an NTSTATUS or a Win32 error. FALSE if the code is not known. */
gboolean tl_status_append_name(GString *out, TlFieldStyle style, guint32 code);
